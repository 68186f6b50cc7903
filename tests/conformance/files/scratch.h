/* Tests that work on files run with a fresh runtime, inside a fresh folder. */
#ifndef ND_TEST_SCRATCH_H
#define ND_TEST_SCRATCH_H

#include "../conformance.h"

int setup_scratch(void **state);
int teardown_scratch(void **state);
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, setup_scratch, teardown_scratch)

#define REALS(...)                                                                                 \
    (const double[]) { __VA_ARGS__ }

/* Skips the test if the last call failed because the build lacks libzip or libcsv. */
void skip_without_library(void);

/* Those of the current folder, hidden ones too. */
int count_files(void);

void put_file(const char *path, const void *data, size_t bytes);

/* Returns how many bytes the file holds, of at most `capacity`. */
size_t get_file(const char *path, void *data, size_t capacity);

/* Loads the bytes by way of a pipe, which must be able to hold them all. */
nd_array *load_from_pipe(nd_runtime *rt, const void *data, size_t bytes);

/* `elements` are in C order, and must match bit for bit. */
void require_elements(const nd_array *array, nd_dtype dtype, int rank, const int64_t *shape,
                      const void *elements);

/* How many blocks the host and device 0 have been asked for. */
uint64_t allocations_so_far(nd_runtime *rt);

#endif
