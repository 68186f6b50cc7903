#ifndef ND_PRIMITIVES_TABLE_H
#define ND_PRIMITIVES_TABLE_H

#include "invocation.h"

/* The row of a routine that this core defines. */
const nd_primitive *nd_primitive_of(uint32_t routine);

#endif
