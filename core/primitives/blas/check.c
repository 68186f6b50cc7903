#include "call.h"

#include <inttypes.h>
#include <string.h>

static bool is_complex(nd_dtype dtype) { return nd_dtype_real(dtype) != dtype; }

static bool is_given(const nd_blas_formula *formula, int operand) {
    if (operand >= ND_BLAS_ALPHA)
        return formula->factors[operand - ND_BLAS_ALPHA] >= ND_FACTOR_GIVEN;
    return formula->axes[operand] && !(operand == ND_BLAS_C && nd_blas_reduces(formula));
}

static nd_status check_handles(const nd_blas_formula *formula, const nd_blas_call *call) {
    const nd_array *given[ND_BLAS_OPERANDS];
    size_t count = 0;
    for (int i = 0; i < ND_BLAS_OPERANDS; i++)
        if (is_given(formula, i)) given[count++] = call->operands[i];
    return count ? nd_arrays_check(formula->name, given, count) : ND_ERROR_ARGUMENT;
}

static nd_status check_options(const nd_blas_formula *formula, const nd_blas_call *call) {
    const struct {
        const char *type;
        unsigned value, last;
    } options[] = {{"nd_blas_op", call->ops[0], ND_BLAS_ADJOINT},
                   {"nd_blas_op", call->ops[1], ND_BLAS_ADJOINT},
                   {"nd_blas_triangle", call->triangle, ND_BLAS_UPPER},
                   {"nd_blas_side", call->side, ND_BLAS_RIGHT},
                   {"nd_blas_diagonal", call->diagonal, ND_BLAS_UNIT}};
    for (size_t i = 0; i < ND_COUNT(options); i++)
        if (options[i].value > options[i].last)
            return nd_fail(ND_ERROR_ARGUMENT, "%s: %d is no %s", formula->name,
                           (int)options[i].value, options[i].type);
    return ND_OK;
}

static nd_status refuse_dtypes(const nd_blas_formula *formula, const nd_shape *a, const nd_shape *b,
                               const char *problem) {
    return nd_fail(ND_ERROR_DTYPE, "%s: %s %s and %s %s: %s", formula->name,
                   nd_dtype_name(a->dtype), nd_shape_text(a).text, nd_dtype_name(b->dtype),
                   nd_shape_text(b).text, problem);
}

static nd_status check_dtype(const nd_blas_formula *formula, const nd_blas_call *call,
                             const nd_shape *shape) {
    /* Of the formulas that become a GEMM, only gemm itself is all matrices. */
    bool takes_halves =
        formula->routine == ND_BLAS_GEMM && strcmp(formula->axes[ND_BLAS_B], "kn") == 0;
    if (shape->dtype < (takes_halves ? ND_F16 : ND_F32))
        return nd_fail(ND_ERROR_DTYPE, "%s: %s %s: it takes %sf32, f64, c64 or c128", formula->name,
                       nd_dtype_name(shape->dtype), nd_shape_text(shape).text,
                       takes_halves ? "f16, bf16, " : "");
    bool hermitian = formula->flags & ND_BLAS_HERMITIAN;
    if (nd_blas_updates_triangle(formula) && is_complex(shape->dtype) &&
        call->ops[0] == (hermitian ? ND_BLAS_TRANSPOSE : ND_BLAS_ADJOINT))
        return nd_fail(ND_ERROR_ARGUMENT, "%s: the op of a complex matrix cannot be the %s",
                       formula->name, hermitian ? "transpose" : "adjoint");
    return ND_OK;
}

static nd_status check_factor(const nd_blas_formula *formula, nd_blas_factor kind,
                              const nd_array *factor, const nd_array *output) {
    const nd_shape *shape = factor->view.shape;
    if (shape->rank != 0)
        return nd_refuse_shapes(formula->name, factor, output, "a scalar argument has axes");
    if (is_complex(shape->dtype) &&
        (kind == ND_FACTOR_REAL || !is_complex(output->view.shape->dtype)))
        return refuse_dtypes(formula, shape, output->view.shape, "the scalar has to be real");
    return ND_OK;
}

static nd_form form_of(const char *axes, nd_blas_op op) {
    if (axes[0] == '1') return ND_AS_ROW;
    if (axes[1] == '1') return ND_AS_COLUMN;
    return op == ND_BLAS_PLAIN ? ND_AS_MATRIX : ND_AS_TRANSPOSE;
}

/* The extent that k, m or n has, and the first array that showed it. */
typedef struct binding {
    const nd_array *array;
    int64_t extent;
} binding;

static nd_status bind_extents(const nd_blas_formula *formula, const char *axes, nd_blas_side side,
                              const nd_array *array, nd_form form, binding bindings[]) {
    nd_operand matrix = nd_matrix_of(array->view.shape, form);
    if (axes[0] == axes[1] && matrix.rows != matrix.columns)
        return nd_fail(ND_ERROR_SHAPE, "%s: shape %s: the matrix is not square", formula->name,
                       nd_shape_text(array->view.shape).text);
    for (int i = 0; i < 2; i++) {
        if (axes[i] == '1') continue;
        int letter = axes[i] != 's' ? axes[i] : side == ND_BLAS_LEFT ? 'm' : 'n';
        binding *known = &bindings[letter - 'k'];
        int64_t extent = i == 0 ? matrix.rows : matrix.columns;
        if (!known->array) *known = (binding){array, extent};
        if (known->extent != extent)
            return nd_fail(ND_ERROR_SHAPE,
                           "%s: shapes %s and %s: the extents %" PRId64 " and %" PRId64 " differ",
                           formula->name, nd_shape_text(known->array->view.shape).text,
                           nd_shape_text(array->view.shape).text, known->extent, extent);
    }
    return ND_OK;
}

static nd_status check_batch(const nd_blas_formula *formula, const nd_invocation *invocation,
                             int index) {
    const nd_array *input = invocation->arrays[index], *output = invocation->arrays[ND_BLAS_C];
    const nd_shape *own = input->view.shape, *whole = output->view.shape;
    int rank = nd_batch_rank(own, invocation->forms[index]);
    int spare = nd_batch_rank(whole, invocation->forms[ND_BLAS_C]) - rank;
    bool may_repeat = !nd_blas_writes_a(formula), fits = may_repeat ? spare >= 0 : spare == 0;
    for (int axis = 0; fits && axis < rank; axis++)
        fits = own->extents[axis] == whole->extents[spare + axis] ||
               (may_repeat && own->extents[axis] == 1);
    if (fits) return ND_OK;
    return nd_refuse_shapes(formula->name, input, output,
                            may_repeat ? "the batch axes do not broadcast to the output's"
                                       : "the batch axes differ");
}

static nd_status check_output(const nd_blas_formula *formula, const nd_blas_call *call,
                              const nd_invocation *invocation) {
    const nd_array *output = invocation->arrays[ND_BLAS_C];
    ND_TRY(nd_array_check_writable(formula->name, output));
    if (nd_blas_writes_a(formula))
        ND_TRY(nd_array_check_writable(formula->name, call->operands[ND_BLAS_A]));
    for (int i = ND_BLAS_A; i < ND_BLAS_C; i++)
        if (invocation->arrays[i]) ND_TRY(check_batch(formula, invocation, i));
    for (int i = ND_BLAS_ALPHA; i <= ND_BLAS_BETA; i++)
        if (is_given(formula, i))
            ND_TRY(check_factor(formula, formula->factors[i - ND_BLAS_ALPHA], call->operands[i],
                                output));
    return ND_OK;
}

nd_status nd_blas_check(const nd_blas_formula *formula, const nd_blas_call *call,
                        nd_invocation *invocation) {
    ND_TRY(check_handles(formula, call));
    ND_TRY(check_options(formula, call));
    const nd_array *leader = call->operands[nd_blas_reduces(formula) ? ND_BLAS_A : ND_BLAS_C];
    binding bindings['n' - 'k' + 1] = {0};
    for (int i = 0; i < ND_BLAS_ARRAYS; i++) {
        if (!is_given(formula, i)) continue;
        const nd_shape *shape = call->operands[i]->view.shape;
        if (shape->dtype != leader->view.shape->dtype)
            return refuse_dtypes(formula, shape, leader->view.shape, "the dtypes differ");
        nd_form form = form_of(formula->axes[i], i == ND_BLAS_C ? ND_BLAS_PLAIN : call->ops[i]);
        if (nd_batch_rank(shape, form) < 0)
            return nd_refuse_shapes(formula->name, call->operands[i], leader,
                                    "the first has too few axes");
        invocation->arrays[i] = call->operands[i];
        invocation->forms[i] = form;
        ND_TRY(
            bind_extents(formula, formula->axes[i], call->side, call->operands[i], form, bindings));
    }
    ND_TRY(check_dtype(formula, call, leader->view.shape));
    return nd_blas_reduces(formula) ? ND_OK : check_output(formula, call, invocation);
}
