#include "task.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

nd_status complain(client *self, const char *format, ...) {
    char text[sizeof self->complaint];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(self->complaint, text, sizeof text);
    return ND_ERROR_ARGUMENT;
}

bool task_run(client *self, const char *name, task_function *task, bool *refused) {
    nd_status status = nd_scope_begin(self->rt);
    if (status == ND_OK) {
        status = task(self);
        nd_status ended = nd_scope_end(self->rt);
        if (status == ND_OK) status = ended;
    }
    *refused = status == ND_ERROR_OUT_OF_MEMORY;
    if (status == ND_OK || *refused) return true;
    complain(self, "%s: %s", name, self->complaint[0] ? self->complaint : nd_error_message());
    return false;
}

nd_status check_output(client *self, int64_t count, double tolerance) {
    self->output[count - 1] += self->spoils_answers;
    for (int64_t i = 0; i < count; i++)
        if (!(fabs(self->output[i] - self->expected[i]) <= tolerance))
            return complain(self,
                            "wrong answer: element %" PRId64 " of %" PRId64 " is %.17g, not %.17g",
                            i, count, self->output[i], self->expected[i]);
    return ND_OK;
}

nd_status check_array(client *self, const nd_array *array, int64_t count, double tolerance) {
    TRY(nd_read(array, self->output, (size_t)count * sizeof(double)));
    return check_output(self, count, tolerance);
}

nd_status check_item(client *self, const nd_array *array, double expected) {
    self->expected[0] = expected;
    TRY(nd_item(array, self->output));
    return check_output(self, 1, 0);
}

int64_t draw(client *self, int64_t low, int64_t high) {
    self->random = self->random * 6364136223846793005U + 1442695040888963407U;
    return low + (int64_t)(((self->random >> 32) * (uint64_t)(high - low + 1)) >> 32);
}

int64_t draw_size(client *self, int bits) {
    int64_t most = INT64_C(1) << draw(self, 1, bits);
    return draw(self, most / 2, most);
}

void draw_input(client *self, int64_t count) {
    for (int64_t i = 0; i < count; i++) self->input[i] = (double)draw(self, -9, 9);
}
