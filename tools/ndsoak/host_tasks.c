/* What a host does around its arithmetic: transfers, replay, threads, mistakes and files. */
#include "task.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A vector whose negation is expected. */
static nd_array *draw_vector(client *self, int bits) {
    int64_t count = draw_size(self, bits);
    draw_input(self, count);
    for (int64_t i = 0; i < count; i++) self->expected[i] = -self->input[i];
    return nd_from_host(self->rt, ND_F64, SHAPE(count), self->input);
}

nd_status transfer(client *self) {
    nd_array *x = draw_vector(self, HOST_BITS);
    TRY(nd_move(x, (int)draw(self, 0, nd_device_count(self->rt) - 1)));
    nd_array *y = nd_negative(x);
    TRY(nd_move(y, ND_HOST));
    nd_access *access = nd_access_host(1, &y, (nd_access_mode[]){ND_ACCESS_READ_WRITE});
    if (!access) return nd_error_code();
    *(double *)nd_access_data(access, 0) += 1;
    self->expected[0] += 1;
    TRY(nd_access_end(access));
    TRY(nd_assign(x, y));
    return check_array(self, x, nd_array_size(x), 0);
}

/* One read in four is abandoned. */
nd_status read_async(client *self) {
    nd_array *y = nd_negative(draw_vector(self, HOST_BITS));
    nd_event *event = nd_read_async(y, self->output, (size_t)nd_array_size(y) * sizeof(double));
    bool done = false, abandons = draw(self, 0, 3) == 0;
    nd_status status = nd_event_poll(event, &done);
    if (status == ND_OK && !done && !abandons) status = nd_event_wait(event);
    nd_event_release(event);
    return status != ND_OK || abandons ? status : check_output(self, nd_array_size(y), 0);
}

static nd_status count_down(void *x) {
    return nd_assign(x, nd_sub(x, nd_scalar(nd_array_runtime(x), 1)));
}

nd_status replay(client *self) {
    nd_array *x = draw_vector(self, 12);
    if (!x) return nd_error_code();
    int64_t replays = draw(self, 1, 8);
    nd_recording *recording = nd_record(self->rt, count_down, x);
    nd_status status = ND_OK;
    for (int64_t i = 0; i < replays && status == ND_OK; i++) status = nd_replay(recording);
    nd_recording_release(recording);
    TRY(status);
    for (int64_t i = 0; i < nd_array_size(x); i++)
        self->expected[i] = self->input[i] - (double)(1 + replays);
    return check_array(self, x, nd_array_size(x), 0);
}

/* Leaves work pending for whoever comes next. Each element of a message is the message's length. */
nd_status hand_over(client *self) {
    int64_t count = draw_size(self, 10);
    nd_array *sent = nd_retain(nd_full(self->rt, ND_F64, SHAPE(count), (double)count));
    if (!sent) return nd_error_code();
    nd_array *received = atomic_exchange(&self->mailboxes[draw(self, 0, MAILBOXES - 1)], sent);
    if (!received) return ND_OK;
    double length = (double)nd_array_size(received);
    nd_status status = check_item(self, nd_sum(received), length * length);
    nd_release(received);
    return status;
}

static void *run_briefly(void *self) {
    bool refused;
    return task_run(self, "chain", fuse_chain, &refused) ? self : NULL;
}

nd_status start_thread(client *self) {
    pthread_t thread;
    void *result = NULL;
    int error = pthread_create(&thread, NULL, run_briefly, self);
    if (error == 0) error = pthread_join(thread, &result);
    if (error != 0) return complain(self, "cannot run a thread: error %d", error);
    return result ? ND_OK : ND_ERROR_ARGUMENT;
}

static nd_status check_fails(client *self, const nd_array *result, nd_status expected) {
    nd_status status = nd_check(result);
    if (status == expected) return ND_OK;
    if (status == ND_ERROR_OUT_OF_MEMORY || status == ND_ERROR_DEVICE_LOST) return status;
    return complain(self, "wrong answer: %s in place of %s", nd_status_name(status),
                    nd_status_name(expected));
}

/* The last late failure is never looked at. */
nd_status fail_calls(client *self) {
    nd_runtime *rt = self->rt;
    nd_array *singular = nd_ones(rt, ND_F64, SHAPE(4, 4)), *b = nd_ones(rt, ND_F64, SHAPE(4));
    TRY(check_fails(self, nd_abs(nd_add(b, nd_ones(rt, ND_F64, SHAPE(3)))), ND_ERROR_SHAPE));
    TRY(check_fails(self, nd_load(rt, ""), ND_ERROR_IO));
    TRY(check_fails(self, nd_take(b, nd_full(rt, ND_I64, SHAPE(2), 4), 0), ND_ERROR_INDEX));
    TRY(check_fails(self, nd_negative(nd_solve(singular, b)), ND_ERROR_SINGULAR));
    return nd_eval(nd_solve(singular, b));
}

static nd_status use_file(client *self, int descriptor) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    int64_t n = draw(self, 1, 64), value = draw(self, 1, 1000);
    if (dprintf(descriptor,
                "%%%%MatrixMarket matrix coordinate real general\n%" PRId64 " 1 1\n1 1 %" PRId64
                "\n",
                n, value) < 0)
        return complain(self, "cannot write a file: %m");
    TRY(check_item(self, nd_sum(nd_load(self->rt, path)), (double)value));
    nd_array *y = nd_negative(draw_vector(self, HOST_BITS - 2));
    TRY(nd_save(y, path));
    TRY(check_array(self, nd_load(self->rt, path), nd_array_size(y), 0));
    if (ftruncate(descriptor, 130) != 0) return complain(self, "cannot cut a file: %m");
    return check_fails(self, nd_load(self->rt, path), ND_ERROR_FORMAT);
}

/* The file is in memory, so that a run that is killed leaves nothing behind. */
nd_status use_files(client *self) {
    int descriptor = memfd_create("ndsoak", MFD_CLOEXEC);
    if (descriptor < 0) return complain(self, "cannot make a file: %m");
    nd_status status = use_file(self, descriptor);
    close(descriptor);
    return status;
}
