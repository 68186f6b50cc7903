/* The QR factorisation. */
#include "solver.h"

static nd_status qr(nd_solver *self) {
    bool with_q = self->result_count == 2;
    nd_invocation call = {.arrays = {self->a}, .call.wants_signs = true};
    ND_TRY(nd_solver_invoke(self, ND_LAPACK_QR, &call, with_q ? 0 : 1 << ND_QR_Q));
    self->results[0] = nd_invocation_output(&call, ND_QR_Q);
    self->results[with_q] = nd_invocation_output(&call, ND_QR_R);
    return ND_OK;
}

nd_status nd_qr_ex(const nd_array *a, bool complete, nd_array **q, nd_array **r) {
    return nd_solver_run(&(nd_solver){.name = "qr", .a = a, .full = complete}, qr, 2,
                         (nd_array * *[]){q, r});
}

nd_status nd_qr(const nd_array *a, nd_array **q, nd_array **r) { return nd_qr_ex(a, false, q, r); }

nd_array *nd_qr_r(const nd_array *a) {
    return nd_solver_result(&(nd_solver){.name = "qr_r", .a = a}, qr);
}
