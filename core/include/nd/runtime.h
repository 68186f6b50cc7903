/* Opening and closing a runtime. Several may live in one process, each with its own limits.
 *
 * All but nd_close are thread-safe. Those that only ask about a runtime never block. */
#ifndef ND_RUNTIME_H
#define ND_RUNTIME_H

#include <nd/error.h>
#include <nd/options.h>

typedef enum nd_log_level {
    ND_LOG_ERROR = 0,
    ND_LOG_WARNING = 1,
    ND_LOG_INFO = 2,
    ND_LOG_DEBUG = 3
} nd_log_level;

/* Runs on a thread that called the runtime, maybe on several at once, with no lock held. */
typedef void (*nd_log_callback)(void *user, nd_log_level level, const char *message);

/* Says whether to stop waiting for the device. It runs on the waiting thread with no lock held,
 * when nd_sync, nd_check, nd_event_wait, a read or an export starts to wait, and then every 20 ms.
 * If it returns true, that call fails with ND_ERROR_INTERRUPTED, and may be made again. */
typedef bool (*nd_interrupt_callback)(void *user);

/* Zero the struct, set `size`, then fill in what is wanted. */
typedef struct nd_open_options {
    size_t size;
    const char *path;             /* an INI file; with neither this nor `text`, $ND_CONFIG */
    const char *text;             /* INI text, read after `path` */
    const char *const *overrides; /* "section.key=value"; these beat the environment */
    size_t override_count;
    const nd_option_table *const *tables; /* the host's own sections */
    size_t table_count;
    nd_log_callback log; /* gets the messages at or above `[runtime] log_level` */
    void *log_user;
    nd_interrupt_callback interrupt;
    void *interrupt_user;
} nd_open_options;

/* Opens the first back end that works. `path` names an INI file; NULL means $ND_CONFIG, else the
 * built-in defaults. Blocks while the device starts. The caller closes the result. */
ND_API nd_runtime *nd_open(const char *path);
ND_API nd_runtime *nd_open_with(const nd_open_options *options);

/* Waits for submitted work, ends open scopes, and releases every handle that did not come from
 * nd_retain. No other call on this runtime may be running, nd_release of a retained handle aside.
 * Raw blocks become invalid. Later calls on the runtime, this one included, fail with
 * ND_ERROR_CLOSED. A late failure that nd_sync would have returned is logged, and becomes the
 * thread's error if it has none. Does nothing with NULL. */
ND_API void nd_close(nd_runtime *rt);

/* Submits pending writes and blocks until all submitted work is done. Computes no unread result.
 * Returns, once, a late failure that has reached wrapped or exported memory since the last call. */
ND_API nd_status nd_sync(nd_runtime *rt);

/* Loads the vendor libraries, their handles and what runs a first chain, now rather than on first
 * use. Blocks. */
ND_API nd_status nd_warm_up(nd_runtime *rt);

/* How many devices the runtime may use; they are numbered from 0. Returns 0 on failure. */
ND_API int nd_device_count(nd_runtime *rt);

/* The configuration in force, which belongs to the runtime. */
ND_API const nd_config *nd_runtime_config(nd_runtime *rt);

/* Whether a provider, of any runtime, is calling the host's BLAS or LAPACK on this thread. A
 * library that stands in for those routines asks, so as not to send ndrt its own work. It is
 * thread-safe, never blocks, and needs no runtime. */
ND_API bool nd_in_host_library(void);

/* The library's version as static text, "MAJOR.MINOR.PATCH". */
ND_API const char *nd_version(void);

#endif
