/* libzip copies the members that stay, and pulls each new one from its array. New members are
 * stored, as by numpy.savez. */
#include "archive.h"
#include "chunks.h"
#include "npy_header.h"
#include "npz.h"

#include <stdlib.h>
#include <sys/stat.h>

static const char default_name[] = "arr_0";

/* The bytes of one array as a .npy file. */
typedef struct member_source {
    nd_archive *archive;
    const nd_array *array;
    nd_file_layout layout;
    char preamble[ND_NPY_PREAMBLE_MAX];
    size_t preamble_bytes;
    nd_chunks chunks;
    const char *next;
    size_t left; /* bytes at `next` */
} member_source;

static zip_int64_t read_member(member_source *self, void *data, zip_uint64_t bytes) {
    if (self->left == 0) {
        if (nd_archive_answer(self->archive, nd_chunks_next(&self->chunks)) < 0) return -1;
        self->next = self->chunks.data;
        self->left = self->chunks.count * nd_dtype_size(self->layout.dtype);
    }
    if (bytes > self->left) bytes = self->left;
    memcpy(data, self->next, bytes);
    self->next += bytes;
    self->left -= bytes;
    return (zip_int64_t)bytes;
}

static zip_int64_t open_member(member_source *self) {
    self->next = self->preamble;
    self->left = self->preamble_bytes;
    return nd_archive_answer(self->archive, nd_chunks_open(&self->chunks, self->array,
                                                           self->layout.dtype, self->layout.order));
}

static zip_int64_t serve_member(void *user, void *data, zip_uint64_t bytes,
                                zip_source_cmd_t command) {
    member_source *self = user;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_ERROR: return nd_zip.error_to_data(&self->archive->error, data, bytes);
    case ZIP_SOURCE_STAT:
        return nd_archive_report_size(data,
                                      self->preamble_bytes + (uint64_t)nd_array_size(self->array) *
                                                                 nd_dtype_size(self->layout.dtype));
    case ZIP_SOURCE_OPEN: return open_member(self);
    case ZIP_SOURCE_READ: return read_member(self, data, bytes);
    case ZIP_SOURCE_CLOSE:
    case ZIP_SOURCE_FREE: nd_chunks_close(&self->chunks); return 0;
    default: return 0;
    }
}

typedef struct update {
    nd_archive *archive;
    const char *path;
    member_source *sources;
    bool *is_replaced; /* for each entry that the file had */
} update;

static nd_status refuse_update(const update *self) {
    if (self->archive->failure != ND_OK) return self->archive->failure;
    return nd_archive_refuse(self->path, "write", nd_zip.get_error(self->archive->zip));
}

static nd_status refuse_twice(const update *self, const char *name) {
    return nd_fail_at(ND_ERROR_ARGUMENT, self->path, 0, "the member %s is named twice",
                      nd_quote_bytes(name, strlen(name)).text);
}

/* On success, the archive owns the source. */
static nd_status place_source(update *self, const char *name, zip_source_t *source,
                              zip_int64_t *index) {
    zip_t *zip = self->archive->zip;
    *index = nd_archive_find(self->archive, name);
    if (*index >= 0) {
        if (self->is_replaced[*index]) return refuse_twice(self, name);
        self->is_replaced[*index] = true;
        bool replaced = nd_zip.file_replace(zip, (zip_uint64_t)*index, source, 0) == 0;
        return replaced ? ND_OK : refuse_update(self);
    }
    char *entry;
    size_t length = nd_archive_key_length(name);
    if (length > UINT16_MAX - strlen(".npy"))
        return nd_fail_at(ND_ERROR_ARGUMENT, self->path, 0, "the member's name is too long");
    if (asprintf(&entry, "%.*s.npy", (int)length, name) < 0) return nd_fail_no_memory();
    *index = nd_zip.file_add(zip, entry, source, ZIP_FL_ENC_GUESS);
    free(entry);
    if (*index >= 0) return ND_OK;
    bool exists = nd_zip.error_code_zip(nd_zip.get_error(zip)) == ZIP_ER_EXISTS;
    return exists ? refuse_twice(self, name) : refuse_update(self);
}

static nd_status put_member(update *self, const nd_npz_member *member, member_source *bytes) {
    *bytes =
        (member_source){self->archive, member->array, .layout = nd_npy_layout_of(member->array)};
    bytes->preamble_bytes = nd_npy_format_preamble(&bytes->layout, bytes->preamble);
    zip_source_t *source = nd_zip.source_function_create(serve_member, bytes, NULL);
    if (!source) return nd_fail_no_memory();
    zip_int64_t index;
    nd_status status =
        place_source(self, member->name ? member->name : default_name, source, &index);
    if (status != ND_OK) {
        nd_zip.source_free(source);
        return status;
    }
    int code =
        nd_zip.set_file_compression(self->archive->zip, (zip_uint64_t)index, ZIP_CM_STORE, 0);
    return code == 0 ? ND_OK : refuse_update(self);
}

static bool names_whole_file(const nd_npz_member *members, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!members[i].name) return true;
    return false;
}

/* Saving to the archive's own name may mean replacing it, or adding to it. */
static nd_status check_nothing_else(const update *self) {
    for (size_t i = 0; i < self->archive->count; i++)
        if (!self->is_replaced[i])
            return nd_fail_at(ND_ERROR_ARGUMENT, self->path, 0,
                              "name the member to add or replace, as in FILE.npz:NAME, or remove "
                              "the archive, which has %s",
                              nd_archive_list(self->archive).text);
    return ND_OK;
}

static nd_status write_update(update *self, const nd_npz_member *members, size_t count) {
    if (!self->sources || !self->is_replaced) return nd_fail_no_memory();
    for (size_t i = 0; i < count; i++) ND_TRY(put_member(self, &members[i], &self->sources[i]));
    if (names_whole_file(members, count)) ND_TRY(check_nothing_else(self));
    if (nd_zip.close(self->archive->zip) != 0) return refuse_update(self);
    self->archive->zip = NULL;
    return ND_OK;
}

nd_status nd_encode_npz(const nd_npz_member *members, size_t count, nd_output *output) {
    update self = {.path = output->target->name};
    int descriptor = output->old ? fileno(output->old) : -1;
    struct stat old = {0};
    if (output->old && fstat(descriptor, &old) != 0) return nd_fail_errno(self.path, "read");
    if (old.st_size > 0 && !nd_is_archive(descriptor)) {
        if (!names_whole_file(members, count))
            return nd_fail_at(ND_ERROR_FORMAT, self.path, 0,
                              "the file is no .npz archive, so adding a member would lose what it "
                              "holds; move it away first");
        old.st_size = 0;
    }
    ND_TRY(nd_archive_open(descriptor, (uint64_t)old.st_size, output, self.path, &self.archive));
    self.sources = calloc(count + 1, sizeof *self.sources);
    self.is_replaced = calloc(self.archive->count + 1, sizeof *self.is_replaced);
    nd_status status = write_update(&self, members, count);
    nd_archive_free(self.archive);
    free(self.sources);
    free(self.is_replaced);
    return status;
}
