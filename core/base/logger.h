/* Messages for the host's log callback, which like its others must run with nothing held. */
#ifndef ND_BASE_LOGGER_H
#define ND_BASE_LOGGER_H

#include <nd/runtime.h>
#include <stdarg.h>

typedef struct nd_logger {
    nd_log_callback callback; /* NULL logs nothing */
    void *user;
    nd_log_level level;
} nd_logger;

void nd_log_message(const nd_logger *logger, nd_log_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void nd_log_list(const nd_logger *logger, nd_log_level level, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

typedef struct nd_deferred_call {
    struct nd_deferred_call *next;
    void (*run)(struct nd_deferred_call *call); /* may free it */
} nd_deferred_call;

/* Runs it now, or at the outermost resume; deep inside other such calls, once the innermost has
 * returned. The thread's error stays as it is. */
void nd_call_when_free(nd_deferred_call *call);

/* Between these, which nest, the thread's messages and calls are put by; the outermost resume
 * delivers them. */
void nd_log_defer(void);
void nd_log_resume(void);

/* Whether the thread is between them, and so may hold something that a callback would need. */
bool nd_log_is_deferred(void);

/* Resumes only if that runs no callback, and says whether it did. */
bool nd_log_resume_if_empty(void);

#endif
