#include "logger.h"

#include "fail.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct entry {
    nd_deferred_call call;
    nd_logger logger;
    nd_log_level level;
    char text[sizeof((nd_error *)NULL)->message];
} entry;

/* A release callback may release the array before it, in a chain of any length. */
enum { MAX_NESTED_DELIVERIES = 8 };

static _Thread_local struct {
    int depth, deliveries;
    nd_deferred_call *first;
} deferred;

static void deliver(void) {
    if (deferred.deliveries == MAX_NESTED_DELIVERIES) return; /* the loop around this one goes on */
    deferred.deliveries++;
    nd_error error; /* the callback may call the library and fail */
    nd_error_save(&error);
    while (deferred.first) {
        nd_deferred_call *call = deferred.first;
        deferred.first = call->next;
        call->run(call);
    }
    nd_error_restore(&error);
    deferred.deliveries--;
}

void nd_call_when_free(nd_deferred_call *call) {
    nd_deferred_call **end = &deferred.first;
    while (*end) end = &(*end)->next;
    call->next = NULL;
    *end = call;
    if (deferred.depth == 0) deliver();
}

static void run_message(nd_deferred_call *call) {
    entry *message = (entry *)call;
    message->logger.callback(message->logger.user, message->level, message->text);
    free(message);
}

void nd_log_list(const nd_logger *logger, nd_log_level level, const char *format,
                 va_list arguments) {
    if (!logger->callback || level > logger->level) return;
    entry *message = malloc(sizeof *message);
    if (!message) return;
    message->call.run = run_message;
    message->logger = *logger;
    message->level = level;
    vsnprintf(message->text, sizeof message->text, format, arguments);
    nd_call_when_free(&message->call);
}

void nd_log_message(const nd_logger *logger, nd_log_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    nd_log_list(logger, level, format, arguments);
    va_end(arguments);
}

void nd_log_defer(void) { deferred.depth++; }

bool nd_log_is_deferred(void) { return deferred.depth > 0; }

void nd_log_resume(void) {
    if (--deferred.depth == 0 && deferred.first) deliver();
}

bool nd_log_resume_if_empty(void) {
    if (deferred.first) return false;
    deferred.depth--;
    return true;
}
