/* The cuda back end on machines that are not at hand, through the public API and a mock driver. */
#include "host.h"
#include "mock_driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EITHER "[kernels]\ncache_max = 0\n[runtime]\nbackend = cuda, cpu\n"
#define WITH_LIBRARY EITHER "plugin_path = " MODULE_FOLDER "\n[cuda]\nblas = library\n"

static const mock_gpu good = {ND_ONLY_ARCHITECTURE ? ND_ONLY_ARCHITECTURE : 75,
                              .free_bytes = 1 << 30};
static char printed[2048], logged[2048], backend[16];

static int reset_mock(void **state) {
    mock = (mock_driver){.version = CUDA_VERSION, .gpu_count = 1, .gpus = {good, good, good, good}};
    logged[0] = '\0';
    return 0;
}

static void note_message(void *user, nd_log_level level, const char *message) {
    size_t length = strlen(logged);
    snprintf(logged + length, sizeof logged - length, "%s\n", message);
}

static void note_backend(void *user, const nd_property *property) {
    if (strcmp(property->key, "backend") == 0)
        snprintf(backend, sizeof backend, "%s", property->text);
}

/* Keeps what was written to stderr in `printed`. */
static nd_runtime *open_watched(const char *text, nd_log_callback log) {
    FILE *file = tmpfile();
    int saved = dup(STDERR_FILENO);
    require(file && saved >= 0 && dup2(fileno(file), STDERR_FILENO) >= 0);
    nd_runtime *rt = open_text(text, log);
    require(dup2(saved, STDERR_FILENO) >= 0 && close(saved) == 0);
    rewind(file);
    printed[fread(printed, 1, sizeof printed - 1, file)] = '\0';
    require(fclose(file) == 0);
    return rt;
}

static void require_backend(nd_runtime *rt, const char *name) {
    require_ok(nd_properties_visit(rt, note_backend, NULL));
    assert_string_equal(backend, name);
    nd_close(rt);
}

static void require_one_line(const char *text, const char *part) {
    require_that(strstr(text, part) && strchr(text, '\n') == text + strlen(text) - 1,
                 "not one line with '%s': %s", part, text);
}

static void require_fallback(const char *text, const char *cause) {
    require_backend(open_watched(text, NULL), "cpu");
    require_one_line(printed, cause);
    require_backend(open_watched(text, note_message), "cpu");
    require_one_line(logged, cause);
    assert_string_equal(printed, "");
    assert_int_equal(mock.gpus[0].references, 0);
    reset_mock(NULL);
}

static void a_gpu_that_cannot_start_gives_one_warning(void **state) {
    mock.gpus[0].start_result = CUDA_ERROR_OUT_OF_MEMORY;
    require_fallback(EITHER, "GPU 0 is full");
    mock.gpus[0].free_bytes = 5 << 20;
    require_fallback(EITHER, "GPU 0 is full: 5 MiB");
    mock.gpus[0].start_result = CUDA_ERROR_DEVICE_UNAVAILABLE;
    require_fallback(EITHER, "GPU 0 is in exclusive use");
    mock.gpus[0].start_result = CUDA_ERROR_ECC_UNCORRECTABLE;
    require_fallback(EITHER, "CUDA error 214");
    mock.gpus[0].mode = CU_COMPUTEMODE_PROHIBITED;
    require_fallback(EITHER, "prohibited");
    mock.gpus[0].architecture = 70;
    require_fallback(EITHER, "GPU 0 is sm_70, and ndrt needs sm_75");
    mock.version = 11080;
    require_fallback(EITHER, "supports CUDA 11.8");
    mock.init_result = CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
    require_fallback(EITHER, "CUDA error 803");
    require_fallback(EITHER "[cuda]\ndevices = 1", "there is no device 1");
    if (!ND_ONLY_ARCHITECTURE) return;
    mock.gpus[0].architecture += 10;
    require_fallback(EITHER, "this build is for sm_");
}

static void a_cuda_module_that_does_not_load_gives_the_warning_too(void **state) {
    char folder[] = "/tmp/ndrt-platform-XXXXXX", path[64], text[256];
    require(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/ndrt-cuda.so", folder);
    FILE *file = fopen(path, "w");
    require(file && fclose(file) == 0);
    snprintf(text, sizeof text, EITHER "plugin_path = %s", folder);
    require_fallback(text, "ndrt-cuda.so cannot be loaded");
    require(unlink(path) == 0 && rmdir(folder) == 0);
}

static void nothing_else_is_printed(void **state) {
    require_backend(open_watched(EITHER, NULL), "cuda");
    assert_string_equal(printed, "");
    mock.gpus[0].architecture = 61;
    require_backend(open_watched(EITHER "log_level = error", NULL), "cpu");
    assert_string_equal(printed, "");
    require(!open_watched("[runtime]\nbackend = cuda", NULL));
    require(nd_error_code() == ND_ERROR_NO_DEVICE && strstr(nd_error_message(), "sm_61"));
    assert_string_equal(printed, "");

    mock.gpu_count = 0;
    static const CUresult absent[] = {CUDA_SUCCESS, CUDA_ERROR_NO_DEVICE, CUDA_ERROR_STUB_LIBRARY};
    for (size_t i = 0; i < COUNT(absent); i++) {
        mock.init_result = absent[i];
        require_backend(open_watched(EITHER, NULL), "cpu");
        assert_string_equal(printed, "");
        mock.version = 11080;
    }
}

static int ordinal_of(const nd_array *array) {
    int32_t type = 0, id = 0;
    require_ok(nd_dlpack_device(array, &type, &id));
    return id;
}

static void bad_gpus_among_several_are_left_out(void **state) {
    mock.gpu_count = 4;
    mock.gpus[0].start_result = CUDA_ERROR_DEVICE_UNAVAILABLE;
    mock.gpus[2].architecture = 61;
    nd_runtime *rt = open_watched(EITHER, note_message);
    require_one_line(logged, "; GPU 2 is sm_61");
    assert_int_equal(nd_device_count(rt), 2);
    assert_int_equal(ordinal_of(nd_empty(rt, ND_F32, 0, NULL)), 1);
    require(mock.gpus[1].starts == 1 && mock.gpus[2].starts == 0 && mock.gpus[3].starts == 0);
    mock.gpus[3].start_result = CUDA_ERROR_OUT_OF_MEMORY;
    require_backend(rt, "cuda");

    logged[0] = '\0';
    require_fallback(EITHER "[cuda]\ndevices = 1, 2", "GPU 2 is sm_61");
}

static void managed_memory_is_taken_without_gpu_0(void **state) {
    mock.gpu_count = 3;
    nd_runtime *rt = open_text(EITHER "[cuda]\ndevices = 1, 2", NULL);
    double values[] = {1, 2}, more[] = {3}, back = 0;
    vector_tensor tensors[2];
    require(!import_doubles(rt, &tensors[0], values, 2, DL_CUDA, 0));
    assert_int_equal(ordinal_of(import_doubles(rt, &tensors[0], values, 2, DL_CUDA_MANAGED, 2)), 2);
    nd_array *managed = import_doubles(rt, &tensors[1], more, 1, DL_CUDA_MANAGED, 0);
    assert_int_equal(ordinal_of(managed), 1);
    require_ok(nd_item(managed, &back));
    require(back == 3);
    nd_close(rt);
}

static nd_status multiply_and_copy(void *user) {
    nd_array **arrays = (nd_array **)user;
    nd_status status = nd_assign(arrays[1], nd_matmul(arrays[0], arrays[0]));
    if (status == ND_OK) status = nd_assign(arrays[2], nd_transpose(arrays[1]));
    return status;
}

/* Replays twice, and leaves what the driver saw of that in mock.work. */
static void replay_twice(const char *text) {
    nd_runtime *rt = open_text(text, NULL);
    nd_array *arrays[3];
    for (int i = 0; i < 3; i++)
        arrays[i] = nd_from_host(rt, ND_F64, 2, (int64_t[]){2, 2}, (double[]){1, 2, 3, 4});
    nd_recording *recording = nd_record(rt, multiply_and_copy, (void *)arrays);
    mock.work[0] = '\0';
    require_ok(nd_replay(recording));
    require_ok(nd_replay(recording));
    assert_int_equal(counter(rt, "graphs.launched"), 2);
    require_ok(nd_sync(rt));
    nd_recording_release(recording);
    require_backend(rt, "cuda");
}

static void a_replay_captures_only_in_a_green_context(void **state) {
    replay_twice(WITH_LIBRARY);
    assert_string_equal(mock.work, "rnkGkG");
    mock.has_green_contexts = true;
    replay_twice(WITH_LIBRARY);
    assert_string_equal(mock.work, "CCkkkGG");
    assert_int_equal(mock.unrelaxed_calls, 0);
}

static void every_call_is_relaxed_and_the_mode_is_put_back(void **state) {
    replay_twice(WITH_LIBRARY "[cache]\npreallocate = true");
    replay_twice(WITH_LIBRARY "allocator = direct");
    assert_int_equal(mock.unrelaxed_calls, 0);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    require(cuThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS);
    assert_int_equal(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static nd_status sync_failing_with(int error) {
    nd_runtime *rt = open_text(EITHER, NULL);
    require(nd_from_host(rt, ND_F64, 0, NULL, (double[]){1}));
    mock.wait_result = (CUresult)error;
    nd_status status = nd_sync(rt);
    nd_close(rt);
    mock.wait_result = CUDA_SUCCESS;
    return status;
}

/* The toolkit's header says of each such error that the process must be relaunched. */
static void sticky_errors_lose_the_device(void **state) {
    static const int newer[] = {226, 721, 810};
    for (size_t i = 0; i < COUNT(newer); i++)
        assert_int_equal(sync_failing_with(newer[i]), ND_ERROR_DEVICE_LOST);
    assert_int_equal(sync_failing_with(CUDA_ERROR_INVALID_VALUE), ND_ERROR_DEVICE);

    FILE *header = fopen(DRIVER_TYPES_HEADER, "r");
    require(header);
    int tried = 0;
    bool sticky = false;
    for (char line[1024]; fgets(line, sizeof line, header);) {
        sticky |= strstr(line, "relaunched") != NULL;
        const char *equals = strchr(line, '=');
        if (!sticky || !equals) continue;
        require_that(sync_failing_with((int)strtol(equals + 1, NULL, 10)) == ND_ERROR_DEVICE_LOST,
                     "%s", line);
        sticky = false;
        tried++;
    }
    require(fclose(header) == 0 && tried >= 10);
}

#define MOCK_TEST(test) cmocka_unit_test_setup(test, reset_mock)

int main(void) {
    const struct CMUnitTest tests[] = {
        MOCK_TEST(a_gpu_that_cannot_start_gives_one_warning),
        MOCK_TEST(a_cuda_module_that_does_not_load_gives_the_warning_too),
        MOCK_TEST(nothing_else_is_printed),
        MOCK_TEST(bad_gpus_among_several_are_left_out),
        MOCK_TEST(managed_memory_is_taken_without_gpu_0),
        MOCK_TEST(a_replay_captures_only_in_a_green_context),
        MOCK_TEST(every_call_is_relaxed_and_the_mode_is_put_back),
        MOCK_TEST(sticky_errors_lose_the_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
