/* The table through which a loaded library calls functions by name, its own included. Each function
 * here takes the library that holds `member`. */
#ifndef ND_CPU_IMPORTS_H
#define ND_CPU_IMPORTS_H

#include "loading.h"

bool nd_library_imports(nd_host_function member, const char *name);

/* Sends the library's calls of its own function `name` to `replacement`, for good. Returns false,
 * and changes nothing, if it calls that function directly, or if the calls already go elsewhere. */
bool nd_library_redirect(nd_host_function member, const char *name, nd_host_function replacement);

#endif
