#include "archive.h"

#include "optional_library.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char suffix[] = ".npy";

#define ZIP_IMPORT(name) {"zip_" #name, &nd_zip.name},

struct nd_zip nd_zip;
static bool has_zip;

/* Debian kept the older SONAME for the same interface. */
static void load_zip(void) {
    static const nd_import imports[] = {ND_ZIP_FUNCTIONS(ZIP_IMPORT)};
    has_zip = nd_import_from("libzip.so.5", imports, ND_COUNT(imports)) ||
              nd_import_from("libzip.so.4", imports, ND_COUNT(imports));
}

nd_status nd_archive_refuse(const char *name, const char *action, zip_error_t *error) {
    int code = nd_zip.error_code_zip(error);
    nd_status status =
        code == ZIP_ER_MEMORY                        ? ND_ERROR_OUT_OF_MEMORY
        : code == ZIP_ER_OPEN || code == ZIP_ER_READ ? ND_ERROR_IO
        : code == ZIP_ER_COMPNOTSUPP || code == ZIP_ER_ENCRNOTSUPP || code == ZIP_ER_NOPASSWD
            ? ND_ERROR_UNSUPPORTED
            : ND_ERROR_FORMAT;
    return nd_fail_at(status, name, 0, "cannot %s the .npz archive: %s (libzip error %d)", action,
                      nd_zip.error_strerror(error), code);
}

zip_int64_t nd_archive_answer(nd_archive *archive, nd_status status) {
    if (status == ND_OK) return 0;
    archive->failure = status;
    nd_zip.error_set(&archive->error, ZIP_ER_WRITE, EIO);
    return -1;
}

zip_int64_t nd_archive_report_size(void *data, uint64_t size) {
    zip_stat_t *facts = data;
    nd_zip.stat_init(facts);
    facts->size = size;
    facts->valid = ZIP_STAT_SIZE;
    return sizeof *facts;
}

static zip_int64_t read_file(nd_archive *self, void *data, zip_uint64_t bytes) {
    if (bytes > self->size - self->offset) bytes = self->size - self->offset;
    if (bytes == 0) return 0;
    ssize_t read;
    do read = pread(self->descriptor, data, bytes, (off_t)self->offset);
    while (read < 0 && errno == EINTR);
    if (read < 0)
        nd_zip.error_set(&self->error, ZIP_ER_READ, errno);
    else
        self->offset += (uint64_t)read;
    return read;
}

static zip_int64_t seek_file(nd_archive *self, void *data, zip_uint64_t bytes) {
    zip_int64_t offset =
        nd_zip.source_seek_compute_offset(self->offset, self->size, data, bytes, &self->error);
    if (offset < 0) return -1;
    self->offset = (uint64_t)offset;
    return 0;
}

static zip_int64_t seek_output(nd_archive *self, const zip_source_args_seek_t *to) {
    if (fseeko(self->output->stream, to->offset, to->whence) == 0) return 0;
    return nd_archive_answer(self, nd_fail_errno(self->output->target->name, "write"));
}

/* libzip's own file source opens by name and replaces the file by its own rules. This one reads the
 * very file that was examined or locked, and leaves replacing to the output. */
static zip_int64_t serve_file(void *user, void *data, zip_uint64_t bytes,
                              zip_source_cmd_t command) {
    nd_archive *self = user;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return self->output ? ZIP_SOURCE_SUPPORTS_WRITABLE : ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_ERROR: return nd_zip.error_to_data(&self->error, data, bytes);
    case ZIP_SOURCE_STAT: return nd_archive_report_size(data, self->size);
    case ZIP_SOURCE_OPEN: self->offset = 0; return 0;
    case ZIP_SOURCE_READ: return read_file(self, data, bytes);
    case ZIP_SOURCE_SEEK: return seek_file(self, data, bytes);
    case ZIP_SOURCE_TELL: return (zip_int64_t)self->offset;
    case ZIP_SOURCE_WRITE:
        if (nd_archive_answer(self, nd_output_write(self->output, data, bytes)) < 0) return -1;
        return (zip_int64_t)bytes;
    case ZIP_SOURCE_SEEK_WRITE: return seek_output(self, data);
    case ZIP_SOURCE_TELL_WRITE: return ftello(self->output->stream);
    default: return 0;
    }
}

static const char *name_at(const nd_archive *self, size_t index) {
    const char *name = nd_zip.get_name(self->zip, index, ZIP_FL_ENC_RAW);
    return name ? name : "";
}

static int compare_entries(const void *left, const void *right) {
    const nd_archive_entry *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : (a->index < b->index) - (a->index > b->index);
}

/* libzip's own look-up takes the first entry of a name, and scans the directory for raw names. */
static nd_status sort_entries(nd_archive *self) {
    self->count = (size_t)nd_zip.get_num_entries(self->zip, 0);
    self->sorted = calloc(self->count + 1, sizeof *self->sorted);
    if (!self->sorted) return nd_fail_no_memory();
    for (size_t i = 0; i < self->count; i++)
        self->sorted[i] = (nd_archive_entry){name_at(self, i), (zip_int64_t)i};
    qsort(self->sorted, self->count, sizeof *self->sorted, compare_entries);
    return ND_OK;
}

static nd_status read_directory(nd_archive *self, const char *path) {
    zip_error_t error;
    nd_zip.error_init(&error);
    zip_source_t *source = nd_zip.source_function_create(serve_file, self, &error);
    int flags = !self->output ? ZIP_RDONLY : self->size == 0 ? ZIP_TRUNCATE : 0;
    self->zip = source ? nd_zip.open_from_source(source, flags, &error) : NULL;
    if (!self->zip) nd_zip.source_free(source);
    nd_status status = self->zip ? sort_entries(self) : nd_archive_refuse(path, "read", &error);
    nd_zip.error_fini(&error);
    return status;
}

nd_status nd_archive_open(int descriptor, uint64_t size, nd_output *output, const char *path,
                          nd_archive **archive) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_zip);
    if (!has_zip)
        return nd_fail_at(ND_ERROR_UNSUPPORTED, path, 0,
                          "a .npz archive needs libzip.so.5 or libzip.so.4, and neither loads");
    nd_archive *self = malloc(sizeof *self);
    if (!self) return nd_fail_no_memory();
    *self = (nd_archive){.descriptor = descriptor, .size = size, .output = output};
    nd_zip.error_init(&self->error);
    nd_status status = read_directory(self, path);
    if (status == ND_OK)
        *archive = self;
    else
        nd_archive_free(self);
    return status;
}

void nd_archive_free(nd_archive *archive) {
    if (!archive) return;
    if (archive->zip) nd_zip.discard(archive->zip);
    nd_zip.error_fini(&archive->error);
    free(archive->sorted);
    free(archive);
}

static int compare_joined(const char *name, const char *start, const char *end) {
    size_t length = strlen(start);
    int order = strncmp(name, start, length);
    return order ? order : strcmp(name + length, end);
}

static zip_int64_t find_joined(const nd_archive *self, const char *start, const char *end) {
    size_t low = 0, high = self->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_joined(self->sorted[middle].name, start, end) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool found = low < self->count && compare_joined(self->sorted[low].name, start, end) == 0;
    return found ? self->sorted[low].index : -1;
}

zip_int64_t nd_archive_find(const nd_archive *archive, const char *member) {
    zip_int64_t exact = find_joined(archive, member, "");
    return exact >= 0 ? exact : find_joined(archive, member, suffix);
}

size_t nd_archive_key_length(const char *name) {
    size_t length = strlen(name), tail = sizeof suffix - 1;
    return length >= tail && strcmp(name + length - tail, suffix) == 0 ? length - tail : length;
}

nd_member_list nd_archive_list(const nd_archive *archive) {
    enum { LIST_BYTES = 200 };
    _Static_assert(sizeof(nd_member_list) >= LIST_BYTES + sizeof(nd_quoted) + 64, "it must fit");
    nd_member_list list = {"no members"};
    char *end = list.text;
    size_t shown = 0;
    for (; shown < archive->count && end < list.text + LIST_BYTES; shown++) {
        const char *name = name_at(archive, shown);
        end = stpcpy(stpcpy(end, shown ? ", " : ""),
                     nd_quote_bytes(name, nd_archive_key_length(name)).text);
    }
    if (shown < archive->count) sprintf(end, " and %zu more", archive->count - shown);
    return list;
}
