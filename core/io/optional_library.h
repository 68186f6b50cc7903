/* Libraries that are opened at first use, so that a host which reads no such file needs none. */
#ifndef ND_IO_OPTIONAL_LIBRARY_H
#define ND_IO_OPTIONAL_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct nd_import {
    const char *name;
    void *slot; /* a function pointer's address */
} nd_import;

/* Fills every slot, or returns false. The library is never closed. */
bool nd_import_from(const char *soname, const nd_import *imports, size_t count);

#endif
