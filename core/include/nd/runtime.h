/* Opening and closing a runtime. Several may live in one process, each with its own limits.
 *
 * All but nd_close are thread-safe. Those that only ask about a runtime never block. */
#ifndef ND_RUNTIME_H
#define ND_RUNTIME_H

#include <nd/error.h>
#include <nd/options.h>

/* How important a message is. */
typedef enum nd_log_level {
    ND_LOG_ERROR = 0,   /* something failed */
    ND_LOG_WARNING = 1, /* something may need your attention */
    ND_LOG_INFO = 2,    /* what the runtime chose or did */
    ND_LOG_DEBUG = 3    /* details for finding a fault */
} nd_log_level;

/* Receives a message of the runtime's. It runs on a thread that called the runtime, maybe on
 * several at once, with no lock held. */
typedef void (*nd_log_callback)(void *user, nd_log_level level, const char *message);

/* Says whether to stop waiting for the device. It runs on the waiting thread with no lock held,
 * when nd_sync, nd_check, nd_event_wait, a read or an export starts to wait, and then every 20 ms.
 * If it returns true, that call fails with ND_ERROR_INTERRUPTED, and may be made again. */
typedef bool (*nd_interrupt_callback)(void *user);

/* How nd_open_with configures a runtime. Zero the struct, set `size`, and then fill in what you
 * want. */
typedef struct nd_open_options {
    size_t size;
    const char *path;             /* an INI file; with neither this nor `text`, $ND_CONFIG */
    const char *text;             /* INI text, read after `path` */
    const char *const *overrides; /* "section.key=value"; these beat the environment */
    size_t override_count;        /* the length of `overrides` */
    const nd_option_table *const *tables; /* declare your program's own INI sections */
    size_t table_count;                   /* the length of `tables` */
    nd_log_callback log;                  /* gets the messages at or above `[runtime] log_level` */
    void *log_user;                       /* passed to `log` */
    nd_interrupt_callback interrupt;      /* lets your program end a wait, as on Ctrl-C */
    void *interrupt_user;                 /* passed to `interrupt` */
} nd_open_options;

/* Opens a runtime on the first configured back end that works: by default a GPU, or else the CPU.
 * `path` names an INI file. NULL means the file that $ND_CONFIG names, or else the built-in
 * defaults. The call blocks while the device starts. The caller closes the result with nd_close. */
ND_API nd_runtime *nd_open(const char *path);

/* Opens a runtime as nd_open does, with INI text, overrides or callbacks from `options`. */
ND_API nd_runtime *nd_open_with(const nd_open_options *options);

/* Closes a runtime. It waits for submitted work, ends open scopes, and releases every handle that
 * did not come from nd_retain. No other call on this runtime may be running, nd_release of a
 * retained handle aside. Raw blocks become invalid. Later calls on the runtime, this one included,
 * fail with ND_ERROR_CLOSED. A late failure that nd_sync would have returned is logged, and becomes
 * the thread's error if it has none. Does nothing with NULL. */
ND_API void nd_close(nd_runtime *rt);

/* Submits pending writes and blocks until all submitted work is done. It does not compute a result
 * that nothing has read. If a late failure has reached wrapped or exported memory since the last
 * call, it returns that failure, once. */
ND_API nd_status nd_sync(nd_runtime *rt);

/* Pays the costs of starting now, rather than at the first operation: it loads the vendor
 * libraries, their handles, and what runs the first element-wise calls. It blocks. */
ND_API nd_status nd_warm_up(nd_runtime *rt);

/* Returns how many devices the runtime may use, or 0 on failure. They are numbered from 0. */
ND_API int nd_device_count(nd_runtime *rt);

/* Returns the configuration in force, for nd_config_get. It belongs to the runtime, so do not free
 * it. */
ND_API const nd_config *nd_runtime_config(nd_runtime *rt);

/* Returns whether a provider, of any runtime, is calling the host's BLAS or LAPACK on this thread.
 * A library that stands in for those routines asks, so as not to send ndrt its own work. It is
 * thread-safe, never blocks, and needs no runtime. */
ND_API bool nd_in_host_library(void);

/* Returns the library's version as static text, "MAJOR.MINOR.PATCH". */
ND_API const char *nd_version(void);

#endif
