#include "compiler.h"
#include "services.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { VALUE_BYTES = 1000, ROOMY = 1 << 20, PROCESSES = 4 };

static char folder[PATH_MAX];

static int make_folder(void **state) {
    (void)state;
    (void)snprintf(folder, sizeof folder, "%s/ndrt-cache-XXXXXX", P_tmpdir);
    return !mkdtemp(folder);
}

static int remove_item(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

static int remove_folder(void **state) {
    (void)state;
    return nftw(folder, remove_item, 8, FTW_DEPTH | FTW_PHYS);
}

static const char *inside(const char *relative) {
    static char path[2 * PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", folder, relative);
    return path;
}

/* Returns the total size of the files that match, and the path of the last. */
static int64_t measure(const char *pattern, char last[PATH_MAX]) {
    glob_t found;
    int64_t total = 0;
    if (glob(inside(pattern), 0, NULL, &found) != 0) return 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat facts;
        require(stat(found.gl_pathv[i], &facts) == 0);
        total += facts.st_size;
        if (last) (void)snprintf(last, PATH_MAX, "%s", found.gl_pathv[i]);
    }
    globfree(&found);
    return total;
}

static bool store(nd_disk_cache *cache, char letter) {
    char value[VALUE_BYTES];
    memset(value, letter, sizeof value);
    return nd_disk_cache_store(cache, (char[]){letter, 0}, (nd_blob){value, sizeof value});
}

/* A hit with the wrong value fails the test. */
static bool holds(nd_disk_cache *cache, char letter) {
    nd_blob value;
    if (!nd_disk_cache_load(cache, (char[]){letter, 0}, &value)) return false;
    bool right = value.bytes == VALUE_BYTES;
    for (size_t i = 0; i < value.bytes; i++) right &= ((char *)value.data)[i] == letter;
    free(value.data);
    require(right);
    return true;
}

static nd_disk_cache *open_cache(const char *path, uint64_t max_bytes) {
    static nd_disk_cache cache;
    require(nd_disk_cache_open(&cache, path, max_bytes));
    return &cache;
}

static void damaged_entries_are_misses(void **state) {
    (void)state;
    nd_disk_cache *cache = open_cache(folder, ROOMY);
    for (off_t at = 0; at < VALUE_BYTES + 9; at += 56) {
        char path[PATH_MAX];
        require(store(cache, 'a') && holds(cache, 'a') && !holds(cache, 'b'));
        require(measure("*", path) > at);
        int file = open(path, O_RDWR);
        char byte = 0;
        require(file >= 0 && pread(file, &byte, 1, at) == 1);
        byte ^= 1;
        require(pwrite(file, &byte, 1, at) == 1 && !holds(cache, 'a'));
        require(ftruncate(file, at) == 0 && !holds(cache, 'a'));
        close(file);
    }
    nd_disk_cache_close(cache);
}

static void the_limit_evicts_what_was_used_longest_ago(void **state) {
    (void)state;
    enum { LIMIT = 5 * VALUE_BYTES };
    int notes = open(inside("notes"), O_CREAT | O_WRONLY, 0600);
    require(notes >= 0 && close(notes) == 0);
    nd_disk_cache *cache = open_cache(folder, LIMIT);
    require(store(cache, '!'));
    for (int i = 0; i < 10; i++) {
        char letter = (char)('a' + i);
        usleep(12000); /* file times are only as fine as the system's tick */
        require(holds(cache, '!') && store(cache, letter) && holds(cache, letter));
        require(measure("*", NULL) <= LIMIT);
    }
    require(!holds(cache, 'a') && access(inside("notes"), F_OK) == 0);
    nd_disk_cache_close(cache);
}

static void the_default_folder_follows_the_environment(void **state) {
    (void)state;
    const char *expected[] = {".cache/ndrt/*", "ndrt/*"};
    require(unsetenv("XDG_CACHE_HOME") == 0);
    for (int i = 0; i < 2; i++) {
        require(setenv(i ? "XDG_CACHE_HOME" : "HOME", folder, 1) == 0);
        nd_disk_cache *cache = open_cache("", ROOMY);
        require(store(cache, 'a') && measure(expected[i], NULL) > VALUE_BYTES);
        nd_disk_cache_close(cache);
    }
}

static void processes_share_a_folder(void **state) {
    (void)state;
    nd_disk_cache *cache = open_cache(folder, 6 * VALUE_BYTES);
    for (uint64_t seed = 0; seed < PROCESSES; seed++) {
        pid_t child = fork();
        require(child >= 0);
        if (child > 0) continue;
        for (int i = 0; i < 100; i++) {
            char letter = (char)('a' + random_below(&seed, 10));
            if (!holds(cache, letter)) store(cache, letter);
        }
        _exit(0);
    }
    for (int status = 0; wait(&status) > 0;) assert_int_equal(status, 0);
    require(store(cache, 'z') && holds(cache, 'z') && measure("*", NULL) <= 6 * VALUE_BYTES);
    nd_disk_cache_close(cache);
}

/* As a new runtime would. Returns whether it had to compile. */
static bool builds_anew(const char *path, int64_t max_bytes, const char *source, int architecture) {
    test_services test = make_services();
    test.cache_dir = path;
    test.cache_max = max_bytes;
    nd_compiler compiler;
    nd_blob image = {0};
    require_success(nd_compiler_open(&compiler, &test.services));
    nd_kernel_source described = {.size = sizeof described, .text = source};
    require_success(nd_compiler_make(&compiler, &described, architecture, &image));
    assert_memory_equal(image.data, "\177ELF", 4);
    assert_int_equal(compiler.compiled + compiler.loaded_from_disk, 1);
    free(image.data);
    nd_compiler_close(&compiler);
    return compiler.compiled == 1;
}

static const char kernel[] = "__global__ void a() {}";

/* This runs before any other test loads NVRTC. */
static void a_warm_cache_does_not_load_nvrtc(void **state) {
    (void)state;
    pid_t child = fork();
    require(child >= 0);
    if (child == 0) _exit(!builds_anew(folder, ROOMY, kernel, 90));
    int status = 0;
    require(waitpid(child, &status, 0) == child && status == 0);
    require(!builds_anew(folder, ROOMY, kernel, 90));
    require(!dlopen(NVRTC_SONAME, RTLD_LAZY | RTLD_NOLOAD));
    require(builds_anew(folder, ROOMY, kernel, 80));
    require(dlopen(NVRTC_SONAME, RTLD_LAZY | RTLD_NOLOAD));
    require(builds_anew(folder, ROOMY, "__global__ void b() {}", 90));
}

static void kernels_build_without_a_cache(void **state) {
    (void)state;
    require(builds_anew(folder, 0, kernel, 90) && measure("*", NULL) == 0);
    require(builds_anew("/dev/null/unwritable", ROOMY, kernel, 90));
}

static bool is_prebuilt(const nd_kernel_source *source, int architecture) {
    test_services test = make_services();
    nd_compiler compiler;
    nd_compilation compilation;
    nd_blob image = {0};
    require_success(nd_compiler_open(&compiler, &test.services));
    require_success(nd_compilation_init(&test.services, source, architecture, &compilation));
    bool found = nd_compiler_find(&compiler, &compilation, &image);
    if (found) assert_memory_equal(image.data, "image", image.bytes);
    free(image.data);
    nd_compilation_finish(&compilation);
    nd_compiler_close(&compiler);
    return found;
}

static void a_prebuilt_image_serves_only_what_it_was_made_from(void **state) {
    (void)state;
    test_services test = make_services();
    nd_source_file headers[] = {{"a.h", (const unsigned char *)"1", 1}, {0}};
    nd_source_file prebuilt[] = {{NULL, (const unsigned char *)"image", 5}, {0}};
    nd_kernel_source source = {
        .size = sizeof source, .text = kernel, .headers = headers, .prebuilt = prebuilt};
    nd_compilation made;
    require_success(nd_compilation_init(&test.services, &source, 90, &made));
    prebuilt[0].name = made.prebuilt_key;
    require(is_prebuilt(&source, 90) && !is_prebuilt(&source, 80));
    source.text = "__global__ void b() {}";
    require(!is_prebuilt(&source, 90));
    source.text = kernel;
    headers[0].data = (const unsigned char *)"2";
    require(!is_prebuilt(&source, 90));
    nd_compilation_finish(&made);
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_A_FOLDER(damaged_entries_are_misses),
        IN_A_FOLDER(the_limit_evicts_what_was_used_longest_ago),
        IN_A_FOLDER(the_default_folder_follows_the_environment),
        IN_A_FOLDER(processes_share_a_folder),
        IN_A_FOLDER(a_warm_cache_does_not_load_nvrtc),
        IN_A_FOLDER(kernels_build_without_a_cache),
        cmocka_unit_test(a_prebuilt_image_serves_only_what_it_was_made_from),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
