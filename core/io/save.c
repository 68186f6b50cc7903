/* nd_save: every file is written in full before any takes its name. */
#include "handle.h"
#include "interrupts.h"
#include "npz.h"
#include "span.h"
#include "writer.h"

#include <errno.h>
#include <nd/io.h>
#include <nd/transfer.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* A file without a name keeps a descriptor. */
enum { MAX_NAMELESS_FILES = 32 };

typedef struct item {
    const nd_array *array;
    size_t position; /* in the caller's list */
    nd_target target;
} item;

/* A run of items that go to one file. Only an archive has more than one. */
typedef struct file {
    const item *items;
    size_t count;
    nd_output output;
    bool is_done;
} file;

typedef struct saving {
    item *items;
    file *files;
    size_t item_count, file_count;
} saving;

static int compare_items(const void *left, const void *right) {
    const item *a = left, *b = right;
    int order = nd_target_compare(&a->target, &b->target);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

static bool is_archive(const item *self) { return self->target.type.format == ND_FILE_NPZ; }

/* Sorting also makes all savers lock their archives in one order. */
static nd_status group_into_files(saving *self) {
    qsort(self->items, self->item_count, sizeof *self->items, compare_items);
    for (size_t i = 0; i < self->item_count; i++) {
        const item *next = &self->items[i];
        if (i == 0 || next->target.is_stream || nd_target_compare(&next[-1].target, &next->target))
            self->files[self->file_count++].items = next;
        else if (!is_archive(next) || !is_archive(next - 1))
            return nd_fail_at(ND_ERROR_ARGUMENT, next->target.given, 0,
                              "the file is named twice, also as %.200s", next[-1].target.given);
        self->files[self->file_count - 1].count++;
    }
    return ND_OK;
}

static nd_status plan(saving *self, const nd_array *const *arrays, const char *const *paths) {
    for (size_t i = 0; i < self->item_count; i++) {
        if (!paths[i]) return nd_fail(ND_ERROR_ARGUMENT, "the path is NULL");
        ND_TRY(nd_check(arrays[i]));
        item *next = &self->items[i];
        *next = (item){.array = arrays[i], .position = i};
        ND_TRY(nd_target_resolve(&next->target, paths[i]));
        ND_TRY(nd_check_encodable(arrays[i], next->target.type.format, paths[i]));
    }
    return group_into_files(self);
}

static nd_status encode_archive(file *self) {
    nd_npz_member *members = calloc(self->count, sizeof *members);
    if (!members) return nd_fail_no_memory();
    for (size_t i = 0; i < self->count; i++)
        members[i] = (nd_npz_member){self->items[i].array, self->items[i].target.member};
    nd_status status = nd_encode_npz(members, self->count, &self->output);
    free(members);
    return status;
}

static nd_status write_content(file *self) {
    const item *first = self->items;
    if (is_archive(first)) ND_TRY(nd_output_lock(&self->output, &first->target));
    ND_TRY(nd_output_open(&self->output, &first->target));
    ND_TRY(is_archive(first) ? encode_archive(self)
                             : nd_encode(first->array, first->target.type.format, &self->output));
    return nd_output_finish(&self->output);
}

static nd_status write_files(saving *self) {
    for (size_t i = 0; i < self->file_count; i++) {
        file *next = &self->files[i];
        if (next->is_done) continue;
        const nd_backend *backend = nd_array_runtime(next->items->array)->engine.backend;
        nd_span span = nd_host_span_begin(backend, "save", next->items->target.given);
        ND_TRY(nd_host_span_end(backend, &span, write_content(next)));
        next->is_done = !next->items->target.path;
        if (i >= MAX_NAMELESS_FILES) ND_TRY(nd_output_park(&next->output));
    }
    return ND_OK;
}

static nd_status commit_file(file *self) {
    ND_TRY(nd_output_commit(&self->output));
    self->is_done = true;
    for (size_t i = 0; i < self->count; i++) {
        const nd_target *target = &self->items[i].target;
        if (target->is_hidden && unlink(target->given) != 0 && errno != ENOENT)
            return nd_fail_errno(target->given, "remove the file that hides the member");
    }
    return ND_OK;
}

/* New archives go first: if another saver has made one meanwhile, nothing has been replaced. */
static nd_status commit_files(saving *self) {
    for (size_t i = 0; i < self->file_count; i++)
        if (!self->files[i].is_done && self->files[i].output.must_be_first)
            ND_TRY(commit_file(&self->files[i]));
    for (size_t i = 0; i < self->file_count; i++)
        if (!self->files[i].is_done) ND_TRY(nd_output_park(&self->files[i].output));
    for (size_t i = 0; i < self->file_count; i++)
        if (!self->files[i].is_done) ND_TRY(commit_file(&self->files[i]));
    return ND_OK;
}

static void discard_files(saving *self) {
    for (size_t i = 0; i < self->file_count; i++) nd_output_discard(&self->files[i].output);
}

/* The mask keeps a host's handler that exits from cutting in on this thread. */
static nd_status commit_undisturbed(saving *self) {
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    nd_interrupts_hold();
    nd_status status = commit_files(self);
    discard_files(self);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    nd_interrupts_release();
    return status;
}

static nd_status write_and_commit(saving *self) {
    nd_status status;
    do {
        status = write_files(self);
        if (status == ND_OK) status = commit_undisturbed(self);
    } while (status == ND_DECLINED);
    discard_files(self);
    return status;
}

static nd_status save(const char *operation, size_t count, const nd_array *const *arrays,
                      const char *const *paths) {
    for (size_t i = 0; i < count; i++) ND_TRY(nd_array_check(operation, arrays[i]));
    saving self = {calloc(count, sizeof(item)), calloc(count, sizeof(file)), count, 0};
    nd_status status = self.items && self.files ? plan(&self, arrays, paths) : nd_fail_no_memory();
    if (status == ND_OK) status = write_and_commit(&self);
    for (size_t i = 0; self.items && i < count; i++) nd_target_free(&self.items[i].target);
    free(self.items);
    free(self.files);
    return nd_fail_in(operation, status);
}

nd_status nd_save(const nd_array *array, const char *path) {
    return save("nd_save", 1, &array, &path);
}

nd_status nd_save_many(size_t count, nd_array *const *arrays, const char *const *paths) {
    if (count == 0) return ND_OK;
    if (!arrays || !paths) return nd_fail(ND_ERROR_ARGUMENT, "nd_save_many: a list is NULL");
    return save("nd_save_many", count, (const nd_array *const *)arrays, paths);
}
