/* Ways to load a library that leave the rest of the process as it is. One thread at a time. */
#ifndef ND_CPU_LOADING_H
#define ND_CPU_LOADING_H

#include <stdbool.h>
#include <stddef.h>

typedef void (*nd_host_function)(void);

/* Also tries the prefix of the OpenBLAS that is built for Python's wheels. */
nd_host_function nd_find_function(void *handle, const char *name);

/* Between these two, getenv finds the "NAME=value" settings, which must last for ever. Unlike
 * setenv, this is safe while other threads read the environment. The first returns false, and needs
 * no second, if there is no memory. */
bool nd_environment_push(const char *const *settings, size_t count);
void nd_environment_pop(void);

/* Loads the library that holds `function` a second time, with variables of its own, which nobody
 * else in the process can reach. Returns its handle, or NULL if the system does not allow it. */
void *nd_open_private_copy(nd_host_function function);

#endif
