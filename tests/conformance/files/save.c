#include "scratch.h"

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static nd_array *letters(nd_runtime *rt) { return nd_from_host(rt, ND_U8, SHAPE(2, 3), "abcdef"); }

static nd_array *save_and_load(const nd_array *array) {
    require_ok(nd_save(array, "a.npy"));
    return nd_load(nd_array_runtime(array), "a.npy");
}

static void require_letters(nd_runtime *rt, const char *path) {
    require_elements(nd_load(rt, path), ND_U8, SHAPE(2, 3), "abcdef");
}

/* old.npy still holds "old", and is all that the folder holds. */
static void require_untouched(void) {
    char text[8] = "";
    get_file("old.npy", text, sizeof text - 1);
    assert_string_equal(text, "old");
    assert_int_equal(count_files(), 1);
}

static mode_t mode_of(const char *path) {
    struct stat facts;
    require(lstat(path, &facts) == 0);
    return facts.st_mode;
}

static void writes_the_bytes_that_the_format_gives(void **state) {
    const char start[] =
        "\x93NUMPY\1\0\x76\0{'descr': '|u1', 'fortran_order': True, 'shape': (3, 2), } ";
    char file[256];
    require_ok(nd_save(nd_transpose(letters(*state)), "a.npy"));
    assert_int_equal(get_file("a.npy", file, sizeof file), 128 + 6);
    assert_memory_equal(file, start, sizeof start - 1);
    assert_memory_equal(file + 126, " \nabcdef", 8);
}

static void saves_any_view(void **state) {
    nd_array *array = letters(*state);
    require_elements(save_and_load(nd_slice(array, 1, INT64_MAX, INT64_MIN, -2)), ND_U8,
                     SHAPE(2, 2), "cafd");
    require_elements(save_and_load(nd_broadcast_to(nd_select(array, 0, 1), SHAPE(2, 3))), ND_U8,
                     SHAPE(2, 3), "defdef");
    require_elements(save_and_load(nd_slice(array, 1, 0, 0, 1)), ND_U8, SHAPE(2, 0), "");
    require_elements(save_and_load(nd_scalar(*state, 2.5)), ND_F64, 0, NULL, &(double){2.5});
}

static void widens_bf16(void **state) {
    nd_array *array = nd_from_host(*state, ND_BF16, SHAPE(2), (const uint16_t[]){0x3fc0, 0xc2f7});
    require_elements(save_and_load(array), ND_F32, SHAPE(2), (const float[]){1.5F, -123.5F});
}

/* Each row is more than the piece that is written at once. */
static void saves_large_arrays_in_pieces(void **state) {
    enum { COLUMNS = (1 << 20) + 5 };
    uint64_t *data = malloc(sizeof *data * 2 * COLUMNS), seed = 1;
    require(data);
    for (int i = 0; i < 2 * COLUMNS; i++) data[i] = random_bits(&seed);
    require_elements(save_and_load(nd_from_host(*state, ND_U64, SHAPE(2, COLUMNS), data)), ND_U64,
                     SHAPE(2, COLUMNS), data);
    free(data);
}

static void a_failure_leaves_the_old_file(void **state) {
    put_file("old.npy", "old", 3);
    nd_array *singular = nd_from_host(*state, ND_F64, SHAPE(2, 2), (const double[]){1, 2, 2, 4});
    assert_int_equal(nd_save(nd_solve(singular, singular), "old.npy"), ND_ERROR_SINGULAR);
    assert_int_equal(nd_save(nd_load(*state, "absent.npy"), "old.npy"), ND_ERROR_IO);
    require_error(ND_ERROR_IO, "absent.npy");

    nd_array *const arrays[] = {singular, singular};
    require(nd_save_many(2, arrays, (const char *[]){"old.npy", "absent/a.npy"}) != ND_OK);
    require_error(ND_ERROR_IO, "absent/a.npy: cannot write: No such file");
    require(nd_save_many(2, arrays, (const char *[]){"old.npy", "old.npy"}) != ND_OK);
    require_error(ND_ERROR_ARGUMENT, "named twice");
    require(nd_save_many(2, arrays, (const char *[]){"new.npy", ".//new.npy"}) != ND_OK);
    require_error(ND_ERROR_ARGUMENT, "named twice");
    assert_int_equal(nd_save(singular, NULL), ND_ERROR_ARGUMENT);
    assert_int_equal(nd_save(singular, ""), ND_ERROR_IO);
    assert_int_equal(nd_save(singular, "."), ND_ERROR_IO);
    require_untouched();
}

static void a_short_write_leaves_the_old_file(void **state) {
    put_file("old.npy", "old", 3);
    nd_array *array = letters(*state);
    struct rlimit usual;
    require(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    sighandler_t handler = signal(SIGXFSZ, SIG_IGN);
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){130, usual.rlim_max}) == 0);
    nd_status status = nd_save(array, "old.npy");
    require(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    signal(SIGXFSZ, handler);
    assert_int_equal(status, ND_ERROR_IO);
    require_error(ND_ERROR_IO, "nd_save: old.npy: cannot write: File too large");
    require_untouched();
}

static void saves_several_at_once(void **state) {
    nd_array *const arrays[] = {letters(*state), nd_transpose(letters(*state))};
    require_ok(nd_save_many(2, arrays, (const char *[]){"a.npy", "b.npy"}));
    require_letters(*state, "a.npy");
    require_elements(nd_load(*state, "b.npy"), ND_U8, SHAPE(3, 2), "adbecf");
}

static void follows_links(void **state) {
    require(mkdir("folder", 0700) == 0);
    require(symlink("folder/second", "first") == 0 && symlink("a.npy", "folder/second") == 0);
    require_ok(nd_save(nd_scalar(*state, 1), "first"));
    require_ok(nd_save(letters(*state), "first"));
    require(S_ISLNK(mode_of("first")) && S_ISLNK(mode_of("folder/second")));
    require_letters(*state, "folder/a.npy");
    require(symlink("loop", "loop") == 0);
    assert_int_equal(nd_save(letters(*state), "loop"), ND_ERROR_IO);
}

static void keeps_permissions(void **state) {
    mode_t usual = umask(027);
    nd_status status = nd_save(letters(*state), "a.npy");
    umask(usual);
    require_ok(status);
    assert_int_equal(mode_of("a.npy") & 0777, 0640);
    require(chmod("a.npy", 0606) == 0);
    require_ok(nd_save(letters(*state), "a.npy"));
    assert_int_equal(mode_of("a.npy") & 0777, 0606);

    require(chmod("a.npy", 0444) == 0);
    bool privileged = access("a.npy", W_OK) == 0;
    assert_int_equal(nd_save(letters(*state), "a.npy"), privileged ? ND_OK : ND_ERROR_IO);
}

static void writes_into_a_pipe(void **state) {
    require(mkfifo("pipe", 0600) == 0);
    int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    require(reader >= 0);
    require_ok(nd_save(letters(*state), "pipe"));
    char file[256];
    assert_int_equal(read(reader, file, sizeof file), 128 + 6);
    close(reader);
    assert_memory_equal(file + 128, "abcdef", 6);
    require(S_ISFIFO(mode_of("pipe")));
}

static void knows_one_file_by_two_names(void **state) {
    nd_array *const arrays[] = {letters(*state), letters(*state)};
    require(symlink(".", "here") == 0 && symlink("a.npy", "alias") == 0);
    require(nd_save_many(2, arrays, (const char *[]){"here/a.npy", "alias"}) != ND_OK);
    require_error(ND_ERROR_ARGUMENT, "alias: the file is named twice, also as here/a.npy");
    require_ok(nd_save_many(2, arrays, (const char *[]){"/dev/null", "/dev/null"}));
}

static void saves_more_files_than_may_be_open(void **state) {
    enum { FILES = 80, SPARE_DESCRIPTORS = 60 };
    char names[FILES][16];
    const char *paths[FILES];
    nd_array *arrays[FILES];
    for (int i = 0; i < FILES; i++) {
        snprintf(names[i], sizeof names[i], "%d.npy", i);
        paths[i] = names[i];
        arrays[i] = nd_scalar(*state, i);
    }
    require_ok(nd_save(arrays[0], paths[0]));
    int lowest_free = open(".", O_PATH);
    struct rlimit usual;
    require(lowest_free >= 0 && close(lowest_free) == 0 && getrlimit(RLIMIT_NOFILE, &usual) == 0);
    const struct rlimit few = {(rlim_t)lowest_free + SPARE_DESCRIPTORS, usual.rlim_max};
    require(setrlimit(RLIMIT_NOFILE, &few) == 0);
    nd_status status = nd_save_many(FILES, arrays, paths);
    require(setrlimit(RLIMIT_NOFILE, &usual) == 0);
    require_ok(status);
    assert_int_equal(count_files(), FILES);
    for (int i = 0; i < FILES; i++)
        require_elements(nd_load(*state, paths[i]), ND_F64, 0, NULL, REALS(i));
}

static void text_holds_exact_values(void **state) {
    static const char *const paths[] = {"a.mtx", "a.MTX.gz", "a.csv", "a.tsv", "a.csv.gz"};
    const double reals[] = {0,         1,   2,       0.1,  -0.0,  5e-324, 0x1.fffffffffffffp1023,
                            -INFINITY, NAN, 1.0 / 3, 1e15, 0x1p60};
    const int64_t integers[] = {INT64_MIN, INT64_MAX, 9007199254740993};
    for (size_t i = 0; i < COUNT(paths); i++) {
        require_ok(nd_save(nd_from_host(*state, ND_F64, SHAPE(4, 3), reals), paths[i]));
        nd_array *loaded = nd_load(*state, paths[i]);
        skip_without_library();
        require_elements(loaded, ND_F64, SHAPE(4, 3), reals);
        require_ok(nd_save(nd_from_host(*state, ND_C128, SHAPE(3, 2), reals), paths[i]));
        require_elements(nd_load(*state, paths[i]), ND_C128, SHAPE(3, 2), reals);
        require_ok(nd_save(nd_from_host(*state, ND_I64, SHAPE(3), integers), paths[i]));
        require_elements(nd_load(*state, paths[i]), ND_I64, SHAPE(3, 1), integers);
        require_ok(nd_save(nd_from_host(*state, ND_U64, SHAPE(1, 3), integers), paths[i]));
        require_elements(nd_load(*state, paths[i]), ND_U64, SHAPE(1, 3), integers);
        require_ok(nd_save(nd_from_host(*state, ND_F32, 0, NULL, &(float){0.1F}), paths[i]));
        require_elements(nd_load(*state, paths[i]), ND_F64, SHAPE(1, 1), REALS(0.1F));
    }
}

static void text_refuses_shapes_that_it_would_lose(void **state) {
    assert_int_equal(nd_save(nd_expand_dims(letters(*state), 0), "a.mtx"), ND_ERROR_SHAPE);
    assert_int_equal(nd_save(nd_expand_dims(letters(*state), 0), "a.csv"), ND_ERROR_SHAPE);
    assert_int_equal(nd_save(nd_slice(letters(*state), 1, 0, 0, 1), "a.csv"), ND_ERROR_SHAPE);
    assert_int_equal(count_files(), 0);
}

static void npy_loads_under_any_name(void **state) {
    static const char *const paths[] = {"x.npz", "x.mtx", "x.csv", "x.tsv", "x.mtx.gz", "d.npz:x"};
    for (size_t i = 0; i < COUNT(paths); i++) {
        require_ok(nd_save(letters(*state), "plain"));
        require(rename("plain", paths[i]) == 0);
        require_letters(*state, paths[i]);
    }
}

static void *save_and_load_often(void *array) {
    for (int i = 0; i < 25; i++) {
        if (nd_save(array, "a.npy") != ND_OK) return NULL;
        for (int load = 0; load < 8; load++) {
            nd_array *loaded = nd_load(nd_array_runtime(array), "a.npy");
            if (!loaded) return NULL;
            nd_release(loaded);
        }
    }
    return array;
}

static void threads_always_find_a_whole_file(void **state) {
    pthread_t threads[8];
    nd_array *array = letters(*state);
    for (size_t i = 0; i < COUNT(threads); i++)
        require(pthread_create(&threads[i], NULL, save_and_load_often, array) == 0);
    size_t succeeded = 0;
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *result;
        succeeded += pthread_join(threads[i], &result) == 0 && result;
    }
    assert_int_equal(succeeded, COUNT(threads));
    assert_int_equal(count_files(), 1);
}

static void ignore_signal(int number) { (void)number; }

static void leaves_signal_handlers_as_they_were(void **state) {
    const struct sigaction once = {.sa_handler = ignore_signal, .sa_flags = (int)SA_RESETHAND};
    struct sigaction usual, found;
    require(sigaction(SIGHUP, &once, &usual) == 0);
    nd_status status = nd_save(letters(*state), "a.npy");
    require(sigaction(SIGHUP, &usual, &found) == 0);
    require_ok(status);
    require(found.sa_handler == ignore_signal);
}

static const struct CMUnitTest tests[] = {
    scratch_test(writes_the_bytes_that_the_format_gives),
    scratch_test(saves_any_view),
    scratch_test(widens_bf16),
    scratch_test(saves_large_arrays_in_pieces),
    scratch_test(a_failure_leaves_the_old_file),
    scratch_test(a_short_write_leaves_the_old_file),
    scratch_test(saves_several_at_once),
    scratch_test(follows_links),
    scratch_test(keeps_permissions),
    scratch_test(writes_into_a_pipe),
    scratch_test(knows_one_file_by_two_names),
    scratch_test(saves_more_files_than_may_be_open),
    scratch_test(text_holds_exact_values),
    scratch_test(text_refuses_shapes_that_it_would_lose),
    scratch_test(npy_loads_under_any_name),
    scratch_test(threads_always_find_a_whole_file),
    scratch_test(leaves_signal_handlers_as_they_were),
};
CONFORMANCE_GROUP(save, tests)
