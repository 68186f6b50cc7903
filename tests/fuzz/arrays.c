#include "arrays.h"

#include "npz.h"

#include <nd/nd.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ARRAY_BYTES = 1 << 20, MAX_TEXT_BYTES = 16 << 20, MAX_FORMATTED = 32 };

/* What a decoder wrote to memory of the exact size, where a sanitizer sees every overrun. */
typedef struct decoded {
    nd_status status;
    nd_file_layout layout;
    size_t bytes;
    void *data;
} decoded;

static nd_status reserve(void *user, const nd_file_layout *layout, size_t bytes, void **data) {
    decoded *self = user;
    property(!self->data);
    self->layout = *layout;
    self->bytes = bytes;
    if (bytes > MAX_ARRAY_BYTES) return nd_fail(ND_ERROR_OUT_OF_MEMORY, "too large to check");
    *data = self->data = malloc(bytes ? bytes : 1);
    property(self->data);
    return ND_OK;
}

static decoded decode(const char *path, int64_t size) {
    decoded self = {0};
    FILE *stream = fopen(path, "rbe");
    property(stream);
    self.status = nd_decode(&(nd_input){stream, path, size, false},
                            &(nd_sink){reserve, &self, MAX_TEXT_BYTES});
    fclose(stream);
    return self;
}

static nd_runtime *shared_runtime;

static void close_runtime(void) { nd_close(shared_runtime); }

static nd_runtime *runtime(void) {
    if (shared_runtime) return shared_runtime;
    const char *text = "[runtime]\nbackend = cpu\n[cpu]\nallocator = direct\n";
    shared_runtime = nd_open_with(&(nd_open_options){sizeof(nd_open_options), .text = text});
    property(shared_runtime && atexit(close_runtime) == 0);
    return shared_runtime;
}

static void check_equal(const nd_array *array, const decoded *expected) {
    const nd_file_layout *layout = &expected->layout;
    property(array && nd_array_dtype(array) == layout->dtype);
    property(nd_array_rank(array) == layout->rank);
    for (int axis = 0; axis < layout->rank; axis++)
        property(nd_array_shape(array)[axis] == layout->shape[axis]);
    void *elements = malloc(expected->bytes ? expected->bytes : 1);
    const nd_array *in_file_order = layout->order == ND_ORDER_F ? nd_transpose(array) : array;
    property(elements && nd_read(in_file_order, elements, expected->bytes) == ND_OK);
    property(memcmp(elements, expected->data, expected->bytes) == 0);
    free(elements);
}

static void check_use(const nd_array *array, const decoded *expected) {
    static memory_file saved;
    check_equal(array, expected);
    property(nd_save(array, memory_file_fill(&saved, NULL, 0)) == ND_OK);
    check_equal(nd_load(runtime(), saved.path), expected);
    if (nd_array_size(array) > MAX_FORMATTED) return;
    char *text = nd_format(array);
    property(text && *text);
    nd_text_free(text);
}

/* The message names the file, says more, and can be shown on a terminal. */
static void check_refusal(const char *path) {
    const char *named = strstr(nd_error_message(), path);
    property(named && strlen(named) > strlen(path) + strlen(": "));
    for (const char *letter = named + strlen(path); *letter; letter++)
        property(*letter >= ' ' && *letter <= '~');
}

static void check_load(const char *path, const char *name, const decoded *expected) {
    nd_runtime *rt = runtime();
    property(nd_scope_begin(rt) == ND_OK);
    nd_set_error(ND_OK, "no error");
    nd_array *array = nd_load(rt, name);
    property(nd_error_code() == expected->status && !array == (expected->status != ND_OK));
    array ? check_use(array, expected) : check_refusal(path);
    property(nd_scope_end(rt) == ND_OK && nd_sync(rt) == ND_OK);
    nd_memory_counters counters = {.size = sizeof counters};
    property(nd_memory_get_counters(rt, ND_HOST, &counters) == ND_OK && counters.live == 0);
}

/* Only the moment at which it is refused may depend on whether a file's length is known. */
static void check_as_pipe(const char *path, const decoded *file) {
    decoded pipe = decode(path, -1);
    property((pipe.status == ND_OK) == (file->status == ND_OK));
    property(pipe.status != ND_OK ||
             (pipe.bytes == file->bytes && memcmp(pipe.data, file->data, pipe.bytes) == 0));
    free(pipe.data);
}

reading check_reading(const uint8_t *data, size_t size, const char *member) {
    static memory_file file;
    const char *path = memory_file_fill(&file, data, size);
    decoded self = {0};
    if (member || nd_is_archive(file.descriptor)) {
        self.status = nd_decode_npz(file.descriptor, path, member, &(nd_sink){reserve, &self, 0});
    } else {
        self = decode(path, (int64_t)size);
        check_as_pipe(path, &self);
    }
    char *name;
    property(asprintf(&name, "%s%s%s", path, member ? ":" : "", member ? member : "") > 0);
    if (self.status != ND_ERROR_OUT_OF_MEMORY) check_load(path, name, &self);
    free(name);
    free(self.data);
    return (reading){self.status, self.bytes};
}
