#include "trace_file.h"

#include "provider.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_NUMBER = 99999 };

static const char opening[] = "[", closing[] = "\n]\n";

static char *numbered_path(const char *path, int number) {
    if (number == 0) return strdup(path);
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *extension = strrchr(name, '.');
    if (!extension || extension == name) extension = name + strlen(name);
    char *numbered;
    int length = asprintf(&numbered, "%.*s.%d%s", (int)(extension - path), path, number, extension);
    return length < 0 ? NULL : numbered;
}

static int write_at(int descriptor, const char *data, size_t bytes, uint64_t offset) {
    for (size_t done = 0; done < bytes;) {
        ssize_t count = pwrite(descriptor, data + done, bytes - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR) return errno;
        if (count > 0) done += (size_t)count;
    }
    return 0;
}

/* A Jansson callback. */
static int append(const char *text, size_t bytes, void *user) {
    nd_trace_file *file = user;
    if (bytes > file->batch_capacity - file->batch_bytes) {
        size_t capacity = 2 * (file->batch_bytes + bytes);
        char *batch = realloc(file->batch, capacity);
        if (!batch) {
            file->error = ENOMEM;
            return -1;
        }
        file->batch = batch;
        file->batch_capacity = capacity;
    }
    memcpy(file->batch + file->batch_bytes, text, bytes);
    file->batch_bytes += bytes;
    return 0;
}

static nd_status fail_errno(const nd_services *services, const char *path, int error) {
    return services->fail(ND_ERROR_IO, "trace.file: cannot write %.1024s: %s", path,
                          strerror(error));
}

nd_status nd_trace_file_create(nd_trace_file *file, const nd_services *services, const char *path) {
    *file = (nd_trace_file){.descriptor = -1};
    struct stat existing;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return services->fail(ND_ERROR_IO, "trace.file: %.1024s is %s", path,
                              S_ISDIR(existing.st_mode) ? "a directory" : "not a regular file");
    for (int number = 0; file->descriptor < 0; number++) {
        free(file->path);
        if (!(file->path = numbered_path(path, number))) return nd_no_memory(services);
        file->descriptor = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file->descriptor < 0 && (errno != EEXIST || number == MAX_NUMBER))
            return fail_errno(services, file->path, errno);
    }
    append(opening, strlen(opening), file);
    nd_trace_file_flush(file);
    if (file->error == 0) return ND_OK;
    unlink(file->path);
    return fail_errno(services, file->path, file->error);
}

void nd_trace_file_close(nd_trace_file *file) {
    if (file->descriptor >= 0) close(file->descriptor);
    free(file->path);
    free(file->batch);
}

/* Fifteen digits keep nanoseconds for the first eleven days. */
void nd_trace_file_add(nd_trace_file *file, json_t *item) {
    const char *separator = file->written + file->batch_bytes > strlen(opening) ? ",\n" : "\n";
    if (file->error == 0 &&
        (append(separator, strlen(separator), file) != 0 ||
         json_dump_callback(item, append, file, JSON_COMPACT | JSON_REAL_PRECISION(15)) != 0))
        file->error = ENOMEM;
    json_decref(item);
}

/* Each batch overwrites the closing bracket and brings a new one. */
void nd_trace_file_flush(nd_trace_file *file) {
    size_t bytes = file->batch_bytes;
    if (file->error != 0 || bytes == 0 || append(closing, strlen(closing), file) != 0) return;
    file->error = write_at(file->descriptor, file->batch, file->batch_bytes, file->written);
    file->batch_bytes = 0;
    if (file->error == 0)
        file->written += bytes;
    else if (ftruncate(file->descriptor, (off_t)file->written) == 0) /* to the last whole batch */
        (void)write_at(file->descriptor, closing, strlen(closing), file->written);
}
