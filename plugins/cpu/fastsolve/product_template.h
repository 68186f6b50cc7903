/* GEMM. */
#include "multiply_template.h"
#include "tuning.h"

enum {
    /* The elements of a row of A that a group keeps in registers. */
    GROUP_DEPTH = ND_COMPLEX ? 4 : 8,
    STRIP_ROWS = TILE_VECTORS * LANES,
    CACHED_BYTES = 1 << 15 /* a strip of A that spans more than this is copied together */
};

/* C = alpha A B + beta C or its transpose, whichever has its vectors down the columns of C. */
typedef struct product_call {
    nd_operand a, b, c;
    int64_t batch;
    bool conjugates_a, conjugates_b;
} product_call;

static void transpose_product(product_call *self) {
    *self = (product_call){nd_transposed(self->b), nd_transposed(self->a),
                           nd_transposed(self->c), self->batch,
                           self->conjugates_b,     self->conjugates_a};
}

static void describe_product(const nd_call *call, product_call *self) {
    const nd_operand *c = &call->operands[ND_GEMM_C];
    *self = (product_call){
        call->operands[ND_GEMM_A],         call->operands[ND_GEMM_B],        *c, call->batch,
        call->flags & ND_BLAS_CONJUGATE_A, call->flags & ND_BLAS_CONJUGATE_B};
    if (c->rows == 1 || (c->columns > 1 && c->column_stride == 1)) transpose_product(self);
}

/* One product with a long side is a batch of products with a column, which all share A. Several
 * columns to each make longer runs to pack, if their number divides that side. */
static void make_batch_of_columns(product_call *self) {
    if (self->batch > 1) return;
    if (self->c.rows > self->c.columns) transpose_product(self);
    int64_t each = self->c.columns >= 8 * MANY_LANES && self->a.columns <= 8 ? 8 : 1;
    while (self->c.columns % each != 0) each--;
    self->batch = self->c.columns / each;
    self->a.batch_stride = 0;
    self->b.batch_stride = self->b.column_stride * each;
    self->c.batch_stride = self->c.column_stride * each;
    self->b.columns = self->c.columns = each;
}

typedef struct coefficients {
    vscalar alpha, beta;
    bool reads_c, is_plain;
} coefficients;

static coefficients coefficients_of(const nd_call *call) {
    vscalar alpha = coefficient(call->alpha, &call->operands[ND_BLAS_ALPHA]);
    vscalar beta = coefficient(call->beta, &call->operands[ND_BLAS_BETA]);
    bool reads_c = !is_number(beta, 0);
    return (coefficients){alpha, beta, reads_c, is_number(alpha, 1) && !reads_c};
}

/* Makes a product into the result. A coefficient of 0 drops even a NaN, and one of 1 keeps an
 * infinity. */
static void apply_coefficients(const coefficients *by, vscalar *product, const vscalar *c,
                               int count) {
    bool drops = is_number(by->alpha, 0), keeps = is_number(by->alpha, 1),
         keeps_c = is_number(by->beta, 1);
    for (int i = 0; i < count; i++) {
        vscalar x = drops ? s_zero() : keeps ? product[i] : s_mul(by->alpha, product[i]);
        product[i] = !by->reads_c ? x : keeps_c ? s_add(x, c[i]) : s_fma(by->beta, c[i], x);
    }
}

INLINE void multiply_shallow(view c, view a, view b, int first, int depth) {
    for (int i = 0; i < c.rows; i++) {
        vscalar row[GROUP_DEPTH];
        UNROLLED for (int k = 0; k < depth; k++) row[k] = *entry(a, i, first + k);
        for (int j = 0; j < c.columns; j++) {
            vscalar sum = first ? *entry(c, i, j) : s_zero();
            UNROLLED for (int k = 0; k < depth; k++) sum =
                s_fma(row[k], *entry(b, first + k, j), sum);
            *entry(c, i, j) = sum;
        }
    }
}

/* A factor that the batch shares is packed once, and serves every group. */
static void pack_factor(const flat_group *factor, bool conjugates, nd_group some, bool is_first) {
    if (factor->step == 0 && !is_first) return;
    if (factor->step == 0) some.count = smaller(some.count, LANES);
    pack_flat(factor, some);
    for (int g = 0; conjugates && g * LANES < some.count; g++)
        conjugate_all(view_of_group(factor, g));
}

/* Each group has A, B, the product, and the C that was. */
static ptrdiff_t product_group_step(const product_call *self) {
    return (self->c.rows + self->c.columns) * self->a.columns + 2 * self->c.rows * self->c.columns;
}

static void product_groups(const nd_call *call, nd_group many, void *scratch) {
    product_call self;
    describe_product(call, &self);
    make_batch_of_columns(&self);
    coefficients by = coefficients_of(call);
    int m = (int)self.c.rows, n = (int)self.c.columns, depth = (int)self.a.columns;
    flat_group a = flat_group_for(&self.a, scratch),
               b = flat_group_for(&self.b, a.view.at + m * depth);
    flat_group c = flat_group_for(&self.c, b.view.at + depth * n);
    c.step = product_group_step(&self);
    a.step = self.a.batch_stride ? c.step : 0;
    b.step = self.b.batch_stride ? c.step : 0;
    flat_group old = c;
    old.view.at += m * n;
    int at_once = groups_at_once(c.step, many.count);
    for (int first = 0; first < many.count; first += at_once * LANES) {
        nd_group some = groups_from(many, first, at_once);
        int groups = vectors_for(some.count);
        pack_factor(&a, self.conjugates_a, some, first == 0);
        pack_factor(&b, self.conjugates_b, some, first == 0);
        for (int k = 0; k < depth; k += GROUP_DEPTH) {
            UNROLLED for (int terms = 1; terms <= GROUP_DEPTH; terms++) {
                for (int g = 0; terms == smaller(depth - k, GROUP_DEPTH) && g < groups; g++)
                    multiply_shallow(view_of_group(&c, g), view_of_group(&a, g),
                                     view_of_group(&b, g), k, terms);
            }
        }
        if (by.reads_c) pack_flat(&old, some);
        for (int g = 0; !by.is_plain && g < groups; g++)
            apply_coefficients(&by, view_of_group(&c, g).at, view_of_group(&old, g).at, m * n);
        unpack_flat(&c, some);
    }
}

/* How each matrix of C is cut into items. Only a short batch needs small ones. */
typedef struct product_cut {
    int rows, columns;
    int64_t down, across;
} product_cut;

static product_cut cut_of(const product_call *self) {
    bool is_short = self->batch < 16;
    product_cut cut = {.rows = is_short ? STRIP_ROWS : BLOCK_ORDER,
                       .columns = is_short && self->c.columns <= BLOCK_ORDER ? 72 : BLOCK_ORDER};
    cut.down = (self->c.rows - 1) / cut.rows + 1;
    cut.across = (self->c.columns - 1) / cut.columns + 1;
    return cut;
}

static nd_operand part_of_operand(const nd_operand *x, int64_t row, int64_t column, int rows,
                                  int columns) {
    nd_operand part = *x;
    part.data = (real *)x->data + (row * x->row_stride + column * x->column_stride) * PARTS;
    part.rows = rows;
    part.columns = columns;
    return part;
}

/* Some columns of one product. */
typedef struct product_item {
    const product_call *call;
    int64_t matrix, row, column;
    int rows, columns;
    right_factor b;
    vscalar *scratch;
    lookahead *ahead;
} product_item;

/* The operands that are dense, at a pace that lasts a whole product if that is enough. It is done
 * with `matrix`, and look_further moves it to the next. */
static lookahead look_ahead_from(const product_call *self, int64_t matrix) {
    lookahead ahead = {.count = 0};
    int64_t bytes = 0;
    const nd_operand *operands[] = {&self->c, &self->b, &self->a};
    for (int i = 0; i < 3; i++) {
        if (operands[i]->batch_stride != operands[i]->rows * operands[i]->columns) continue;
        int64_t each = operands[i]->batch_stride * PARTS * (int64_t)sizeof(real);
        ahead.end[ahead.operands] = (uintptr_t)matrix_of(operands[i], matrix + 1);
        ahead.matrix_bytes[ahead.operands++] = (uintptr_t)each;
        bytes += each;
    }
    int vectors = vectors_for((int)self->c.rows);
    int64_t terms = (vectors + TILE_VECTORS - 1) / TILE_VECTORS * self->c.columns *
                    self->a.columns / TILE_COLUMNS;
    ahead.step = CACHE_LINE * lines_per_term(smaller(vectors, TILE_VECTORS));
    while (ahead.step > 8 && ahead.step / 2 * terms >= bytes) ahead.step /= 2;
    return ahead;
}

INLINE void look_further(lookahead *ahead) {
    ahead->count = ahead->operands;
    UNROLLED for (int i = 0; i < 3; i++) {
        ahead->next[i] = ahead->end[i];
        ahead->end[i] += ahead->matrix_bytes[i];
    }
}

/* A plain real product, whose A and C have contiguous columns of at least LANES rows. */
static void multiply_in_place(const product_item *item) {
    const nd_operand *a = &item->call->a, *c = &item->call->c;
    int depth = (int)a->columns;
    bool copies = item->columns > 2 * TILE_COLUMNS &&
                  a->column_stride * depth > CACHED_BYTES / (int)sizeof(real);
    for (int done = 0, size; done < item->rows; done += size * LANES) {
        size = next_strip_vectors(vectors_for(item->rows - done));
        int first = smaller(done, item->rows - LANES);
        strip some = {.c = matrix_of(c, item->matrix) + item->row + first +
                           item->column * c->column_stride,
                      .a = matrix_of(a, item->matrix) + item->row + first,
                      .c_pitch = c->column_stride,
                      .a_pitch = a->column_stride,
                      .last_vector = smaller(size * LANES, item->rows - first) - LANES,
                      .columns = item->columns,
                      .depth = depth,
                      .sign = 1,
                      .ahead = item->ahead};
        if (copies) {
            real *to = (real *)item->scratch;
            for (int k = 0; k < depth; k++, to += size * LANES, some.a += some.a_pitch)
                for (int v = 0; v < size; v++)
                    v_store(to + vector_offset(&some, v, size),
                            v_load(some.a + vector_offset(&some, v, size)));
            some.a = (real *)item->scratch;
            some.a_pitch = size * LANES;
        }
        multiply_strip(&some, &item->b, size);
    }
}

static void multiply_through_scratch(const product_item *item, const coefficients *by) {
    const product_call *self = item->call;
    int depth = (int)self->a.columns, n = item->columns;
    for (int done = 0, size; done < item->rows; done += size * LANES) {
        size = next_strip_vectors(vectors_for(item->rows - done));
        int rows = smaller(item->rows - done, size * LANES);
        nd_operand a = part_of_operand(&self->a, item->row + done, 0, rows, depth);
        nd_operand c = part_of_operand(&self->c, item->row + done, item->column, rows, n);
        block left = {item->scratch, size}, product = block_from(left, 0, depth),
              old = block_from(product, 0, n);
        pack_block(left, &a, item->matrix);
        if (self->conjugates_a) conjugate_all((view){left.at, 0, 1, 1, size * depth});
        strip some = strip_of(product, SET_PRODUCT, left, size, n, depth);
        some.ahead = item->ahead;
        multiply_strip(&some, &item->b, size);
        if (by->reads_c) pack_block(old, &c, item->matrix);
        if (!by->is_plain) apply_coefficients(by, product.at, old.at, size * n);
        unpack_block(&c, item->matrix, product);
    }
}

static void product_blocks(const nd_call *call, nd_group items, void *scratch) {
    product_call self;
    describe_product(call, &self);
    coefficients by = coefficients_of(call);
    product_cut cut = cut_of(&self);
    bool is_direct = !ND_COMPLEX && by.is_plain && self.a.row_stride == 1 && self.c.row_stride == 1;
    product_item item = {.call = &self,
                         .matrix = items.first / (cut.down * cut.across),
                         .row = items.first % cut.down * cut.rows,
                         .column = items.first / cut.down % cut.across * cut.columns,
                         .b = factor_in_place(&self.b, 0, self.conjugates_b),
                         .scratch = scratch};
    lookahead ahead;
    if (cut.down * cut.across == 1 && self.batch > 1) {
        ahead = look_ahead_from(&self, item.matrix);
        item.ahead = &ahead;
    }
    for (int i = 0; i < items.count; i++) {
        if (item.ahead) look_further(&ahead);
        item.rows = (int)nd_smaller(self.c.rows - item.row, cut.rows);
        item.columns = (int)nd_smaller(self.c.columns - item.column, cut.columns);
        item.b.at = matrix_of(&self.b, item.matrix) + item.column * item.b.column_step;
        if (is_direct && item.rows >= LANES)
            multiply_in_place(&item);
        else
            multiply_through_scratch(&item, &by);
        if ((item.row += cut.rows) < self.c.rows) continue;
        item.row = 0;
        if ((item.column += cut.columns) < self.c.columns) continue;
        item.column = 0;
        item.matrix++;
    }
}

static bool plan_product_groups(product_call self, nd_simd_plan *plan) {
    make_batch_of_columns(&self);
    int64_t m = self.c.rows, n = self.c.columns, depth = self.a.columns;
    if (m > THIN_ORDER || n > THIN_ORDER || depth > THIN_ORDER) return false;
    ptrdiff_t step = product_group_step(&self);
    plan->items = self.batch;
    plan_groups(plan, product_groups, step * groups_at_once(step, self.batch),
                (double)(m * n * depth + 3 * step));
    if (self.a.batch_stride == 0 || self.b.batch_stride == 0) widen_groups(plan, MANY_LANES);
    return true;
}

static bool plan_product(const nd_call *call, nd_simd_plan *plan) {
    product_call self;
    describe_product(call, &self);
    int64_t m = self.c.rows, n = self.c.columns, depth = self.a.columns, shorter = nd_smaller(m, n);
    bool is_thin = depth <= THIN_ORDER && shorter <= THIN_ORDER;
    if (!is_thin &&
        (shorter < 4 || m > PRODUCT_ORDER || n > PRODUCT_ORDER || depth > PRODUCT_ORDER))
        return false;
    /* A block pays for each strip, and for each column that it has to pack. */
    bool is_direct = !ND_COMPLEX && self.a.row_stride == 1 && m >= LANES;
    bool suits_blocks = is_direct ? m * n * depth > 256
                                  : m >= LANES / PARTS && shorter >= 4 && m * n * depth > 1024;
    if (!suits_blocks && plan_product_groups(self, plan)) return true;
    product_cut cut = cut_of(&self);
    int vectors = vectors_for((int)nd_smaller(m, cut.rows)),
        columns = (int)nd_smaller(n, cut.columns);
    plan->items *= cut.down * cut.across;
    plan_blocks(plan, product_blocks, smaller(vectors, TILE_VECTORS) * (depth + 2 * columns),
                vectors * ((double)depth * (columns / 2.0 + 4) + 4 * columns));
    widen_groups(plan, (int)(16000 / plan->cycles) + 1);
    return true;
}
