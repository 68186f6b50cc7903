#include "scratch.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void put(nd_runtime *rt, double value, const char *path) {
    nd_status status = nd_save(nd_scalar(rt, value), path);
    skip_without_library();
    require_ok(status);
}

static void require_value(nd_runtime *rt, const char *path, double value) {
    require_elements(nd_load(rt, path), ND_F64, 0, NULL, &value);
}

static void adds_and_replaces_members(void **state) {
    put(*state, 1, "d.npz:a");
    put(*state, 2, "d.npz:b/c:d.csv");
    put(*state, 3, "./d.npz:a.npy");
    require_value(*state, "d.npz:a", 3);
    require_value(*state, "d.npz:b/c:d.csv", 2);
    require(rename("d.npz", "d.zip") == 0);
    put(*state, 4, "d.zip:e");
    require_value(*state, "d.zip:a", 3);
    assert_int_equal(count_files(), 1);
}

static void a_plain_name_holds_one_array(void **state) {
    put_file("x.npz", "old", 3);
    put(*state, 1, "x.npz");
    put(*state, 2, "x.npz");
    require_value(*state, "x.npz", 2);
    require_value(*state, "x.npz:arr_0", 2);
}

static void a_refusal_loses_nothing(void **state) {
    put(*state, 1, "d.npz:a");
    nd_array *const arrays[] = {nd_scalar(*state, 2), nd_scalar(*state, 3)};
    require(nd_save(arrays[0], "d.npz") != ND_OK);
    require_error(ND_ERROR_ARGUMENT, "name the member to add or replace");
    assert_int_equal(nd_save(arrays[0], "d.npz:"), ND_ERROR_ARGUMENT);
    require(nd_save_many(2, arrays, (const char *[]){"d.npz:a", "./d.npz:a.npy"}) != ND_OK);
    require_error(ND_ERROR_ARGUMENT, "named twice");
    require(nd_save_many(2, arrays, (const char *[]){"d.npz:b", "d.npz:b"}) != ND_OK);
    require_error(ND_ERROR_ARGUMENT, "named twice");
    require(nd_save_many(2, arrays, (const char *[]){"d.npz:a", "absent/a.npy"}) != ND_OK);
    require_value(*state, "d.npz", 1);

    put(*state, 4, "plain");
    require(rename("plain", "old.npz") == 0);
    require(nd_save(arrays[0], "old.npz:a") != ND_OK);
    require_error(ND_ERROR_FORMAT, "no .npz archive");
    require_value(*state, "old.npz", 4);
    assert_int_equal(count_files(), 2);
}

static void replaces_a_file_that_would_hide_the_member(void **state) {
    put(*state, 1, "plain");
    require(rename("plain", "d.npz:x") == 0);
    put(*state, 2, "d.npz:x");
    require_value(*state, "d.npz:x", 2);
    require(access("d.npz:x", F_OK) != 0);
    put_file("d.npz:y", "notes", 5);
    require(nd_save(nd_scalar(*state, 3), "d.npz:y") != ND_OK);
    require_error(ND_ERROR_IO, "would hide the member");
}

/* The waits let the directory be kept. Each archive is written over the last, at the same size. */
static void sees_an_archive_change(void **state) {
    for (int round = 0; round < 6; round++) {
        char bytes[1024], member[32];
        snprintf(member, sizeof member, "new.npz:%d", round);
        put(*state, round, member);
        size_t length = get_file("new.npz", bytes, sizeof bytes);
        FILE *file = fopen("d.npz", round ? "r+b" : "wb");
        require(file && fwrite(bytes, 1, length, file) == length && fclose(file) == 0);
        require(unlink("new.npz") == 0);
        snprintf(member, sizeof member, "d.npz:%d", round);
        require_value(*state, member, round);
        if (round % 2) usleep(50000);
        require_value(*state, member, round);
        require_value(*state, member, round);
    }
}

static long long bytes_read_so_far(void) {
    char text[512] = "";
    if (access("/proc/thread-self/io", R_OK) != 0) {
        print_message("skipped: this kernel does not count what a thread reads\n");
        skip();
    }
    get_file("/proc/thread-self/io", text, sizeof text - 1);
    return strtoll(text + strlen("rchar:"), NULL, 10);
}

static void loading_each_member_is_linear(void **state) {
    enum { MEMBERS = 500, BYTES_PER_MEMBER = 2000 };
    static char names[MEMBERS][24];
    const char *paths[MEMBERS];
    nd_array *arrays[MEMBERS];
    put(*state, 0, "d.npz:0");
    for (int i = 0; i < MEMBERS; i++) {
        snprintf(names[i], sizeof names[i], "d.npz:%d", i);
        paths[i] = names[i];
        arrays[i] = nd_scalar(*state, i);
    }
    require_ok(nd_save_many(MEMBERS, arrays, paths));
    struct stat file;
    require(stat("d.npz", &file) == 0);
    file.st_ctim.tv_nsec ? usleep(50000) : (int)sleep(3);
    require_value(*state, paths[0], 0);
    long long before = bytes_read_so_far();
    for (int i = 0; i < MEMBERS; i++) require_value(*state, paths[i], i);
    require(bytes_read_so_far() - before < (long long)MEMBERS * BYTES_PER_MEMBER);
}

enum { SAVERS = 6, ROUNDS = 4 };

typedef struct saver {
    pthread_t thread;
    nd_runtime *rt;
    int number;
} saver;

/* Half of the savers name the two archives in the other order. */
static void *save_own_members(void *user) {
    const saver *self = user;
    for (int id = self->number * ROUNDS; id < (self->number + 1) * ROUNDS; id++) {
        char paths[2][24];
        for (int i = 0; i < 2; i++)
            snprintf(paths[i], sizeof paths[i], "%d.npz:%d", (i + self->number) % 2, id);
        nd_array *value = nd_scalar(self->rt, id);
        nd_status status =
            nd_save_many(2, (nd_array *[]){value, value}, (const char *[]){paths[0], paths[1]});
        nd_array *loaded = nd_load(self->rt, paths[0]);
        nd_release(value);
        nd_release(loaded);
        if (status != ND_OK || !loaded) return NULL;
    }
    return user;
}

static void savers_keep_each_others_members(void **state) {
    put(*state, 0, "probe.npz");
    saver savers[SAVERS];
    for (int i = 0; i < SAVERS; i++) {
        savers[i] = (saver){.rt = *state, .number = i};
        require(pthread_create(&savers[i].thread, NULL, save_own_members, &savers[i]) == 0);
    }
    int succeeded = 0;
    for (int i = 0; i < SAVERS; i++) {
        void *result;
        succeeded += pthread_join(savers[i].thread, &result) == 0 && result;
    }
    assert_int_equal(succeeded, SAVERS);
    for (int archive = 0; archive < 2; archive++)
        for (int id = 0; id < SAVERS * ROUNDS; id++) {
            char path[32];
            snprintf(path, sizeof path, "%d.npz:%d", archive, id);
            require_value(*state, path, id);
        }
    assert_int_equal(count_files(), 3);
}

static const struct CMUnitTest tests[] = {
    scratch_test(adds_and_replaces_members),
    scratch_test(a_plain_name_holds_one_array),
    scratch_test(a_refusal_loses_nothing),
    scratch_test(replaces_a_file_that_would_hide_the_member),
    scratch_test(sees_an_archive_change),
    scratch_test(loading_each_member_is_linear),
    scratch_test(savers_keep_each_others_members),
};
CONFORMANCE_GROUP(save_npz, tests)
