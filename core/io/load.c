/* nd_load: files are decoded straight into the new array's host memory. */
#include "handle.h"
#include "npz.h"
#include "span.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <nd/access.h>
#include <nd/io.h>
#include <nd/memory.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct loading {
    nd_runtime *rt;
    const char *path;
    uint64_t limit;
    nd_array *array;
    nd_access *access;
} loading;

/* The device's limit does not count: a larger array can still be read, or multiplied in tiles. */
static nd_status check_limit(const loading *self, size_t bytes) {
    if (bytes <= self->limit) return ND_OK;
    return nd_fail_at(
        ND_ERROR_OUT_OF_MEMORY, self->path, 0,
        "the array needs %zu bytes, but the memory limit (memory.host_limit) is %" PRIu64, bytes,
        self->limit);
}

static nd_status reserve_array(void *user, const nd_file_layout *layout, size_t bytes,
                               void **data) {
    loading *self = user;
    ND_TRY(check_limit(self, bytes));
    const nd_access_mode mode = ND_ACCESS_WRITE;
    self->array =
        nd_empty_ex(self->rt, layout->dtype, layout->rank, layout->shape, layout->order, 0);
    self->access = nd_access_host(1, &self->array, &mode);
    if (!self->access) return nd_fail_in(self->path, nd_error_code());
    *data = nd_access_data(self->access, 0);
    return ND_OK;
}

static nd_status decode_stream(const char *path, FILE *stream, const nd_sink *sink) {
    struct stat file;
    if (fstat(fileno(stream), &file) != 0) return nd_fail_errno(path, "read");
    bool is_regular = S_ISREG(file.st_mode);
    if (is_regular && nd_is_archive(fileno(stream)))
        return nd_decode_npz(fileno(stream), path, NULL, sink);
    return nd_decode(&(nd_input){stream, path, is_regular ? file.st_size : -1, false}, sink);
}

static nd_status decode_in_archive(const char *path, const char *member, const nd_sink *sink) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return nd_fail_errno(path, "open");
    nd_status status = nd_decode_npz(descriptor, path, member, sink);
    close(descriptor);
    return status;
}

/* Both halves of ARCHIVE:MEMBER may hold colons, so the cut is at the first that follows a file. */
static nd_status decode_member(const char *path, const nd_sink *sink) {
    int cause = errno;
    for (const char *colon = strchr(path, ':'); colon; colon = strchr(colon + 1, ':')) {
        char *archive = strndup(path, (size_t)(colon - path));
        if (!archive) return nd_fail_no_memory();
        struct stat file;
        bool found = stat(archive, &file) == 0 && S_ISREG(file.st_mode);
        nd_status status = found ? decode_in_archive(archive, colon + 1, sink) : ND_OK;
        free(archive);
        if (found) return status;
    }
    errno = cause;
    return nd_fail_errno(path, "open");
}

static nd_status decode_path(const char *path, const nd_sink *sink) {
    FILE *stream = fopen(path, "rbe");
    if (!stream && (errno == ENOENT || errno == ENAMETOOLONG)) return decode_member(path, sink);
    if (!stream) return nd_fail_errno(path, "open");
    nd_status status = decode_stream(path, stream, sink);
    fclose(stream);
    return status;
}

static nd_status load(loading *self) {
    if (!self->path) return nd_fail(ND_ERROR_ARGUMENT, "the path is NULL");
    nd_memory_counters counters = {.size = sizeof counters};
    ND_TRY(nd_memory_get_counters(self->rt, ND_HOST, &counters));
    self->limit = counters.limit;
    const nd_backend *backend = self->rt->engine.backend;
    nd_span span = nd_host_span_begin(backend, "load", self->path);
    nd_status status = decode_path(self->path, &(nd_sink){reserve_array, self, self->limit});
    nd_status ended = self->access ? nd_access_end(self->access) : ND_OK;
    return nd_host_span_end(backend, &span, ended != ND_OK ? ended : status);
}

nd_array *nd_load(nd_runtime *rt, const char *path) {
    loading self = {.rt = rt, .path = path};
    nd_status status = nd_runtime_check("nd_load", rt);
    if (status == ND_OK) status = nd_fail_in("nd_load", load(&self));
    if (status == ND_OK) return self.array;
    nd_release(self.array);
    return NULL;
}
