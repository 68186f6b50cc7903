/* Starting an engine, and taking it apart. */
#ifndef ND_BUFFER_LIFECYCLE_H
#define ND_BUFFER_LIFECYCLE_H

#include "engine.h"

/* Takes over `backend`. The last release calls `destroy`, which must call nd_engine_finish. */
void nd_engine_init(nd_engine *engine, nd_backend *backend, void (*destroy)(nd_engine *engine));
void nd_engine_finish(nd_engine *engine);

#endif
