/* Handles to objects that no scope owns: events, brackets and recordings. The host holds a token's
 * address in place of the object's, so that one which is used up can be recognised. Thread-safe. */
#ifndef ND_ARRAY_TOKEN_H
#define ND_ARRAY_TOKEN_H

#include "handle.h"

/* The object must keep the runtime alive for as long as the token. Returns NULL on failure. */
void *nd_token_create(nd_runtime *rt, void *object);

/* The object; or NULL, having failed as `operation`, if the token is NULL or used up. */
void *nd_token_object(const char *operation, const nd_handle_kind *kind, const void *token);

void nd_token_release(void *token);

#endif
