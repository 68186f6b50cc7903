/* How many cores the process may use. Every function is thread-safe. */
#ifndef ND_CORES_H
#define ND_CORES_H

enum { ND_MAX_THREADS = 1024 };

/* What a container's CPU quota paid for at the first call, or else ND_MAX_THREADS. */
int nd_quota_cores(void);

/* The cores of the calling thread's affinity mask, or of the quota if that is less. */
int nd_usable_cores(void);

/* The count that an environment variable such as OMP_NUM_THREADS gives, or 0 if it gives none. */
int nd_threads_from_environment(const char *variable);

/* The usable cores, or OMP_NUM_THREADS if that is less. */
int nd_default_threads(void);

#endif
