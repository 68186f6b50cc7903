#include "fail.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local nd_error last_error;

nd_status nd_set_error(nd_status status, const char *format, ...) {
    char message[sizeof last_error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error.message, message, strlen(message) + 1);
    last_error.code = status;
    last_error.index = -1;
    return status;
}

void nd_prefix_error(const char *operation) {
    size_t length = strlen(operation);
    if (strncmp(last_error.message, operation, length) == 0 && last_error.message[length] == ':')
        return;
    int64_t index = last_error.index;
    nd_set_error(last_error.code, "%s: %s", operation, last_error.message);
    last_error.index = index;
}

void nd_set_error_index(int64_t index) { last_error.index = index; }

static void copy_error(nd_error *target, const nd_error *source) {
    target->code = source->code;
    target->index = source->index;
    memcpy(target->message, source->message, strlen(source->message) + 1);
}

void nd_error_save(nd_error *saved) { copy_error(saved, &last_error); }

void nd_error_restore(const nd_error *saved) { copy_error(&last_error, saved); }

nd_status nd_error_code(void) { return last_error.code; }

const char *nd_error_message(void) { return last_error.message; }

int64_t nd_error_index(void) { return last_error.code == ND_OK ? -1 : last_error.index; }

void nd_error_clear(void) {
    last_error.code = ND_OK;
    last_error.message[0] = '\0';
}

nd_status nd_error_set(nd_status code, const char *message) {
    if (code <= ND_OK || !message)
        return nd_fail(ND_ERROR_ARGUMENT, "error_set: it needs a failure's code and a message");
    return nd_fail(code, "%s", message);
}

const char *nd_status_name(nd_status status) {
#define NAME(value)                                                                                \
    case value: return #value
    switch (status) {
        NAME(ND_DECLINED);
        NAME(ND_OK);
        NAME(ND_ERROR_ARGUMENT);
        NAME(ND_ERROR_SHAPE);
        NAME(ND_ERROR_DTYPE);
        NAME(ND_ERROR_INDEX);
        NAME(ND_ERROR_CONFIG);
        NAME(ND_ERROR_MODULE);
        NAME(ND_ERROR_NO_DEVICE);
        NAME(ND_ERROR_OUT_OF_MEMORY);
        NAME(ND_ERROR_TIMEOUT);
        NAME(ND_ERROR_BUSY);
        NAME(ND_ERROR_DEVICE);
        NAME(ND_ERROR_DEVICE_LOST);
        NAME(ND_ERROR_CLOSED);
        NAME(ND_ERROR_IO);
        NAME(ND_ERROR_FORMAT);
        NAME(ND_ERROR_UNSUPPORTED);
        NAME(ND_ERROR_SINGULAR);
        NAME(ND_ERROR_NOT_POSITIVE_DEFINITE);
        NAME(ND_ERROR_NO_CONVERGENCE);
        NAME(ND_ERROR_NOT_FINITE);
        NAME(ND_ERROR_INTERRUPTED);
    }
#undef NAME
    return "unknown status";
}
