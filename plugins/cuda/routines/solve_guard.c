#include "solve_guard.h"

#include "chunks.h"

static size_t flag_bytes(int64_t count) { return nd_align_workspace((size_t)count * sizeof(int)); }

size_t nd_solve_guard_bytes(const nd_call *call, int64_t count) {
    nd_operand b = nd_substitution_of(call).b;
    return flag_bytes(count) + (size_t)count * nd_matrix_bytes(&b);
}

static nd_solve_guard guard_in(char *memory, const nd_operand *b, int64_t count) {
    return (nd_solve_guard){nd_packed(memory + flag_bytes(count), b->dtype, b->rows, b->columns),
                            (void *)memory};
}

nd_status nd_solve_guard_begin(const nd_cuda_handles *handles, const nd_call *call, void *memory) {
    nd_substitution system = nd_substitution_of(call);
    return nd_launched(handles, nd_before_solve(handles->stream, call->batch, &system,
                                                guard_in(memory, &system.b, call->batch)));
}

nd_status nd_solve_guard_end(const nd_cuda_handles *handles, const nd_call *call, void *memory) {
    nd_substitution system = nd_substitution_of(call);
    return nd_launched(handles, nd_after_solve(handles->stream, call->batch, &system,
                                               guard_in(memory, &system.b, call->batch)));
}
