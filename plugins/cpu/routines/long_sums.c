#include "long_sums.h"

#include "inexact.h"
#include "routines/blas_form.h"
#include "scalar.h"

enum {
    /* Terms in a block, in single precision. The library itself cuts a product of matrices. */
    STRIDED_BLOCK = 1 << 8,
    VECTOR_BLOCK = 1 << 10,
    DOT_BLOCK = 1 << 12, /* of contiguous real vectors, which have dozens of running sums */
    MATRIX_BLOCK = 1 << 14,
    DOUBLE_FACTOR = 16, /* double precision has bits to spare, and long blocks suit threads */
    FEWEST_BLOCKS = 8,
    MOST_UNCUT = 1 << 13,
    MOST_RESULTS = 1 << 16,
    BLOCKS_AT_ONCE = 64 /* of a single result, as one batch */
};

static int64_t results_of(const nd_call *call) {
    return call->operands[ND_BLAS_C].rows * call->operands[ND_BLAS_C].columns;
}

static bool has_b(const nd_call *call) {
    return call->routine == ND_BLAS_GEMM || call->routine == ND_BLAS_DOT;
}

static int64_t terms_of(const nd_call *call) {
    return has_b(call) ? call->operands[ND_BLAS_A].columns : call->operands[ND_BLAS_A].rows;
}

static bool is_single(nd_dtype dtype) { return dtype != ND_F64 && dtype != ND_C128; }

/* The fewer running sums the library has for each result, the shorter the block. */
static int64_t single_block(const nd_call *call) {
    const nd_operand *a = &call->operands[ND_BLAS_A], *b = &call->operands[ND_BLAS_B];
    const nd_operand *c = &call->operands[ND_BLAS_C];
    if (c->rows > 1 && c->columns > 1) return MATRIX_BLOCK;
    if (!has_b(call)) return VECTOR_BLOCK;
    if (a->column_stride != 1 || b->row_stride != 1) return STRIDED_BLOCK;
    return c->dtype == ND_F32 && results_of(call) == 1 ? DOT_BLOCK : VECTOR_BLOCK;
}

/* 0 if the call is not cut. */
static int64_t block_of(const nd_call *call) {
    bool sums = has_b(call) || call->routine == ND_BLAS_NRM2 || call->routine == ND_BLAS_ASUM;
    if (terms_of(call) <= MOST_UNCUT || !sums || results_of(call) > MOST_RESULTS) return 0;
    int64_t factor = is_single(call->operands[ND_BLAS_C].dtype) ? 1 : DOUBLE_FACTOR;
    int64_t block = factor * single_block(call);
    return terms_of(call) > factor * MOST_UNCUT && terms_of(call) > FEWEST_BLOCKS * block ? block
                                                                                          : 0;
}

static size_t totals_bytes(const nd_call *call) {
    return nd_align_workspace((size_t)results_of(call) * sizeof(nd_extended));
}

size_t nd_long_sums_bytes(const nd_call *call) {
    if (block_of(call) == 0) return 0;
    return totals_bytes(call) +
           nd_align_workspace((size_t)(results_of(call) + BLOCKS_AT_ONCE) * sizeof(nd_c128));
}

static void *element_at(const nd_operand *operand, int64_t offset) {
    return (char *)operand->data + offset * (int64_t)nd_dtype_describe(operand->dtype)->bytes;
}

static nd_c128 load(const nd_operand *operand, int64_t offset) {
    return nd_load_inexact(element_at(operand, offset), operand->dtype);
}

static nd_c128 factor_of(const nd_call *call, int slot, const double given[2]) {
    if (call->routine != ND_BLAS_GEMM) return (nd_c128){slot == ND_BLAS_ALPHA, 0};
    return nd_blas_has_device_factors(call) ? load(&call->operands[slot], 0)
                                            : (nd_c128){given[0], given[1]};
}

static bool is_zero(nd_c128 x) { return x.re == 0 && x.im == 0; }

/* A real factor leaves an infinite part as it is. */
static nd_c128 times(nd_c128 factor, nd_c128 x) {
    return factor.im == 0 ? nd_scale_c128(x, factor.re) : nd_mul_c128(factor, x);
}

/* The call for one matrix of the batch, with a packed C in the same order at `parts`. */
static nd_call block_call(const nd_call *call, int64_t matrix, void *parts) {
    nd_call block = *call;
    block.alpha[0] = 1;
    block.alpha[1] = block.beta[0] = block.beta[1] = 0;
    block.operands[ND_BLAS_ALPHA] = block.operands[ND_BLAS_BETA] = (nd_operand){0};
    for (int i = ND_BLAS_A; i <= (has_b(call) ? ND_BLAS_B : ND_BLAS_A); i++)
        block.operands[i].data = nd_operand_matrix(&call->operands[i], matrix);
    nd_operand *c = &block.operands[ND_BLAS_C];
    bool by_columns = nd_column_pitch(c) != 0;
    c->data = parts;
    c->row_stride = by_columns ? 1 : c->columns;
    c->column_stride = by_columns ? c->rows : 1;
    c->batch_stride = 1;
    /* A dot product has more running sums than a product of 1 x 1. */
    if (call->routine == ND_BLAS_GEMM && results_of(call) == 1 && c->dtype < ND_C64)
        block.routine = ND_BLAS_DOT;
    return block;
}

/* Makes the call a batch of `count` blocks of `length` terms, and returns it. */
static const nd_call *cut(nd_call *block, int64_t length, int64_t count) {
    nd_operand *a = &block->operands[ND_BLAS_A], *b = &block->operands[ND_BLAS_B];
    block->batch = count;
    *(has_b(block) ? &a->columns : &a->rows) = length;
    a->batch_stride = length * (has_b(block) ? a->column_stride : a->row_stride);
    if (has_b(block)) {
        b->rows = length;
        b->batch_stride = length * b->row_stride;
    }
    return block;
}

static void store_results(const nd_call *call, int64_t matrix, const nd_operand *packed,
                          const nd_extended *totals, nd_sum_rule rule) {
    const nd_operand *c = &call->operands[ND_BLAS_C];
    nd_c128 alpha = factor_of(call, ND_BLAS_ALPHA, call->alpha);
    nd_c128 beta = factor_of(call, ND_BLAS_BETA, call->beta);
    for (int64_t i = 0; i < c->rows * c->columns; i++) {
        int64_t row = i / c->columns, column = i % c->columns;
        int64_t at = matrix * c->batch_stride + row * c->row_stride + column * c->column_stride;
        nd_extended total = totals[row * packed->row_stride + column * packed->column_stride];
        nd_c128 result = times(alpha, nd_extended_finish(total, rule));
        if (!is_zero(beta)) result = nd_add_c128(result, times(beta, load(c, at)));
        nd_store_inexact(element_at(c, at), c->dtype, result);
    }
}

static void add_part(nd_extended *total, const nd_operand *parts, int64_t index, double power) {
    nd_c128 part = load(parts, index);
    if (is_single(parts->dtype) && power == 1) /* a double has the range and the bits */
        total->high = nd_add_c128(total->high, part);
    else
        *total = nd_extended_add(*total, nd_extended_term(part, power));
}

static void run_blocks(nd_blas_runner run, nd_host_team team, const nd_call *call, int64_t matrix,
                       char *workspace) {
    nd_extended *totals = (nd_extended *)workspace;
    nd_call block = block_call(call, matrix, workspace + totals_bytes(call));
    const nd_operand *parts = &block.operands[ND_BLAS_C];
    bool is_norm = call->routine == ND_BLAS_NRM2;
    nd_sum_rule rule = {is_norm ? 2 : 1, 1, is_norm};
    int64_t results = results_of(call), length = block_of(call);
    for (int64_t i = 0; i < results; i++) totals[i] = nd_extended_make(0, 0, 0);
    for (int64_t left = terms_of(call), count; left > 0; left -= count * length) {
        length = nd_smaller(length, left);
        count = block.routine == ND_BLAS_GEMM ? 1 : nd_smaller(left / length, BLOCKS_AT_ONCE);
        run(team, cut(&block, length, count), workspace + nd_long_sums_bytes(call));
        for (int64_t i = 0; i < count * results; i++)
            add_part(&totals[count > 1 ? 0 : i], parts, i, rule.power);
        for (int i = ND_BLAS_A; i <= (has_b(call) ? ND_BLAS_B : ND_BLAS_A); i++)
            block.operands[i].data = nd_operand_matrix(&block.operands[i], count);
    }
    store_results(call, matrix, parts, totals, rule);
}

void nd_long_sums_run(nd_blas_runner run, nd_host_team team, const nd_call *call, char *workspace) {
    /* Where alpha is 0, A and B are not read. */
    if (block_of(call) == 0 || is_zero(factor_of(call, ND_BLAS_ALPHA, call->alpha))) {
        run(team, call, workspace);
        return;
    }
    for (int64_t matrix = 0; matrix < call->batch; matrix++)
        run_blocks(run, team, call, matrix, workspace);
}
