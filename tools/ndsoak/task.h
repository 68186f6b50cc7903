/* The tasks that make up the load. Each runs inside a scope, checks its answer, and leaves nothing
 * behind. Their programs are fixed and only sizes and values vary, so a GPU compiles a bounded
 * number of kernels. */
#ifndef NDSOAK_TASK_H
#define NDSOAK_TASK_H

#include <nd/nd.h>
#include <stdatomic.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        nd_status tried = (call);                                                                  \
        if (tried != ND_OK) return tried;                                                          \
    } while (0)

#define SHAPE(...)                                                                                 \
    (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), (int64_t[]) { __VA_ARGS__ }

enum { HOST_BITS = 17, HOST_ELEMENTS = 1 << HOST_BITS, MAILBOXES = 8 };

/* What one thread works with. */
typedef struct client {
    nd_runtime *rt;
    _Atomic(nd_array *) *mailboxes; /* shared by all clients; each is NULL or a retained handle */
    uint64_t random;
    double *input, *expected, *output; /* of HOST_ELEMENTS each */
    bool spoils_answers;
    char complaint[512]; /* empty until an answer is wrong or a call fails */
} client;

typedef nd_status task_function(client *self);

/* Returns false, with a complaint, unless the task succeeded or was refused for lack of memory. */
bool task_run(client *self, const char *name, task_function *task, bool *refused);

/* Each of these returns a failure once it has filled in the complaint. */
nd_status complain(client *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
nd_status check_output(client *self, int64_t count, double tolerance);
nd_status check_array(client *self, const nd_array *array, int64_t count, double tolerance);
nd_status check_item(client *self, const nd_array *array, double expected);

/* Both ends are included. */
int64_t draw(client *self, int64_t low, int64_t high);

/* From 1 to 2^bits, with every power of two as likely as the next. */
int64_t draw_size(client *self, int bits);

/* Small whole numbers, so that sums and products of them are exact. */
void draw_input(client *self, int64_t count);

task_function allocate_arrays, allocate_blocks, take_views, make_tables, fuse_chain, reduce;
task_function multiply, solve, solve_batch, decompose;
task_function transfer, read_async, replay, hand_over, start_thread, fail_calls, use_files;

#endif
