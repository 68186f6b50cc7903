#include "scratch.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[PATH_MAX];
static int home = -1;

int setup_scratch(void **state) {
    setup_runtime(state);
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/ndrt-files-XXXXXX", parent ? parent : "/tmp");
    home = open(".", O_PATH | O_CLOEXEC);
    return home >= 0 && mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

int teardown_scratch(void **state) {
    require(fchdir(home) == 0 && close(home) == 0);
    require(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
    return teardown_runtime(state);
}

void skip_without_library(void) {
    if (nd_error_code() != ND_ERROR_UNSUPPORTED || !strstr(nd_error_message(), "built without"))
        return;
    print_message("skipped: %s\n", nd_error_message());
    skip();
}

int count_files(void) {
    DIR *current = opendir(".");
    require(current);
    int entries = 0;
    while (readdir(current)) entries++;
    closedir(current);
    return entries - 2;
}

void put_file(const char *path, const void *data, size_t bytes) {
    unlink(path); /* some file systems flush a file that is truncated and written again */
    FILE *file = fopen(path, "wb");
    require(file);
    assert_int_equal(fwrite(data, 1, bytes, file), bytes);
    require(fclose(file) == 0);
}

size_t get_file(const char *path, void *data, size_t capacity) {
    FILE *file = fopen(path, "rb");
    require(file);
    size_t bytes = fread(data, 1, capacity, file);
    fclose(file);
    return bytes;
}

nd_array *load_from_pipe(nd_runtime *rt, const void *data, size_t bytes) {
    int ends[2];
    require(pipe(ends) == 0);
    require(write(ends[1], data, bytes) == (ssize_t)bytes);
    close(ends[1]);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    nd_array *array = nd_load(rt, path);
    close(ends[0]);
    return array;
}

void require_elements(const nd_array *array, nd_dtype dtype, int rank, const int64_t *shape,
                      const void *elements) {
    require_made(array);
    assert_string_equal(nd_dtype_name(nd_array_dtype(array)), nd_dtype_name(dtype));
    assert_int_equal(nd_array_rank(array), rank);
    for (int axis = 0; axis < rank; axis++)
        assert_int_equal(nd_array_shape(array)[axis], shape[axis]);
    size_t bytes = (size_t)nd_array_size(array) * nd_dtype_size(dtype);
    unsigned char *found = malloc(bytes + 1);
    require(found);
    require_ok(nd_read(array, found, bytes));
    bool same = memcmp(found, elements, bytes) == 0;
    free(found);
    require(same);
}

uint64_t allocations_so_far(nd_runtime *rt) {
    uint64_t total = 0;
    for (int device = ND_HOST; device <= 0; device++) {
        nd_memory_counters counters = {.size = sizeof counters};
        require_ok(nd_memory_get_counters(rt, device, &counters));
        total += counters.hits + counters.misses;
    }
    return total;
}
