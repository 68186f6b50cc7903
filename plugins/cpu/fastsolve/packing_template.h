/* The functions of packing.h. */
#include "packing.h"
#include "transpose.h"

/* Real i of a run has its vector in element i / PARTS, and the elements are `step` apart. */
INLINE void move_vectors(vscalar *packed, ptrdiff_t step, int first, vreal *v, int count,
                         bool packs) {
    UNROLLED for (int i = 0; i < count; i++) {
        vreal *part = (vreal *)(packed + (first / PARTS + i / PARTS) * step) + i % PARTS;
        if (packs)
            *part = v[i];
        else
            v[i] = *part;
    }
}

/* A run of at least PIECE reals. Its last piece may overlap the one before. */
INLINE void move_run(vscalar *packed, ptrdiff_t step, runs memory, int length, bool packs) {
    int at = 0;
    for (; PIECES > 1 && at + LANES <= length; at += LANES) {
        vreal v[LANES];
        if (packs) gather_square(v, memory, at);
        move_vectors(packed, step, at, v, LANES, packs);
        if (!packs) scatter_square(memory, at, v);
    }
    for (; at < length; at += PIECE) {
        at = smaller(at, length - PIECE);
        vreal v[PIECE];
        if (packs) gather_piece(v, memory, at);
        move_vectors(packed, step, at, v, PIECE, packs);
        if (!packs) scatter_piece(memory, at, v);
    }
}

INLINE void move_singly(vscalar *packed, ptrdiff_t step, runs memory, ptrdiff_t stride, int count,
                        bool packs) {
    for (int i = 0; i < count * PARTS; i++) {
        vreal *part = (vreal *)(packed + i / PARTS * step) + i % PARTS,
              v = packs ? v_zero() : *part;
        ptrdiff_t at = i / PARTS * stride * PARTS + i % PARTS;
        UNROLLED for (int lane = LANES - 1; lane >= 0; lane--) {
            if (packs)
                v[lane] = run_of(memory, lane)[at];
            else
                run_of(memory, lane)[at] = v[lane];
        }
        if (packs) *part = v;
    }
}

/* Goes along the operand's rows or its columns, whichever are contiguous. Short ones that follow
 * each other without gaps make one run, which if need be passes through a buffer in that order. */
INLINE void move_group(const nd_operand *operand, nd_group group, view packed, bool packs) {
    enum { BUFFERED = 64 / PARTS, SHORT_LINE = 2 * PIECE };
    bool by_rows = operand->rows == 1 || (operand->columns > 1 && operand->column_stride == 1);
    ptrdiff_t stride = by_rows ? operand->column_stride : operand->row_stride;
    ptrdiff_t line_stride = by_rows ? operand->row_stride : operand->column_stride;
    view lines = by_rows ? packed : transposed_view(packed);
    bool is_dense = stride == 1 && line_stride == lines.columns;
    bool is_flat = is_dense && lines.row_step == lines.columns * lines.column_step;
    bool buffers = is_dense && !is_flat && lines.columns * PARTS < SHORT_LINE &&
                   lines.columns * PARTS != PIECE;
    int at_once = is_flat ? lines.rows : buffers ? BUFFERED / lines.columns : 1;
    runs memory = {matrix_of(operand, group.first), operand->batch_stride * PARTS, group.count - 1};
    vscalar buffer[BUFFERED];
    for (int first = 0; first < lines.rows; first += at_once) {
        view some = {entry(lines, first, 0), lines.row_step, lines.column_step,
                     smaller(lines.rows - first, at_once), lines.columns};
        view run = buffers ? (view){buffer, some.columns, 1, some.rows, some.columns} : some;
        int length = some.rows * some.columns;
        if (buffers && !packs) copy_view(run, some);
        if (stride == 1 && length * PARTS >= PIECE)
            move_run(run.at, run.column_step, memory, length * PARTS, packs);
        else
            move_singly(run.at, run.column_step, memory, stride, length, packs);
        if (buffers && packs) copy_view(some, run);
        memory.first += at_once * line_stride * PARTS;
    }
}

void pack_group(vscalar *to, ptrdiff_t row_step, ptrdiff_t column_step, const nd_operand *from,
                nd_group group) {
    move_group(from, group, (view){to, row_step, column_step, (int)from->rows, (int)from->columns},
               true);
}

void unpack_group(const nd_operand *to, nd_group group, const vscalar *from, ptrdiff_t row_step,
                  ptrdiff_t column_step) {
    move_group(to, group,
               (view){(vscalar *)from, row_step, column_step, (int)to->rows, (int)to->columns},
               false);
}

void unpack_reals(const nd_operand *to, nd_group group, const vreal *from) {
    if (!to->dtype) return;
    if (!ND_COMPLEX) {
        unpack_group(to, group, (const vscalar *)from, 1, 0);
        return;
    }
    for (int lane = 0; lane < group.count; lane++) {
        real *column = (real *)to->data + (group.first + lane) * to->batch_stride;
        for (int64_t i = 0; i < to->rows; i++) column[i * to->row_stride] = from[i][lane];
    }
}

void unpack_integers(const nd_operand *to, nd_group group, const vreal *from) {
    if (!to->dtype) return;
    for (int64_t i = 0; i < to->rows; i++) {
        vint32 values = __builtin_convertvector(from[i], vint32);
        int64_t stride = to->batch_stride, at = group.first * stride + i * to->row_stride;
        for (int lane = 0; lane < group.count; lane++, at += stride) {
            if (to->dtype == ND_I32)
                ((int32_t *)to->data)[at] = values[lane];
            else
                ((int64_t *)to->data)[at] = values[lane];
        }
    }
}

#define EVERY_OTHER(i, odd) (2 * (i) + (odd))
#define ALTERNATE(i, half) ((i) % 2 * LANES + (half) * (LANES / 2) + (i) / 2)

/* The same for threes, each in two steps, since a shuffle takes two vectors. */
#define THIRDS_OF_TWO(i, first) ((3 * (i) + (first)) % (2 * LANES))
#define THIRDS_OF_LAST(i, first) (3 * (i) + (first) < 2 * LANES ? (i) : 3 * (i) + (first)-LANES)
#define EVERY_THIRD(v, first)                                                                      \
    SHUFFLE(SHUFFLE((v)[0], (v)[1], THIRDS_OF_TWO, first), (v)[2], THIRDS_OF_LAST, first)
#define TURNS_OF_TWO(i, start) (((start) + (i)) / 3 + ((start) + (i)) % 3 % 2 * LANES)
#define TURNS_OF_LAST(i, start) (((start) + (i)) % 3 == 2 ? LANES + ((start) + (i)) / 3 : (i))
#define TAKE_TURNS(v, start)                                                                       \
    SHUFFLE(SHUFFLE((v)[0], (v)[1], TURNS_OF_TWO, start), (v)[2], TURNS_OF_LAST, start)

/* A run of less than PIECE reals for every lane, with no gaps. */
INLINE void pack_short_runs(vreal *to, const real *from, int length) {
    if (length == 1) {
        to[0] = v_load(from);
    } else if (PIECE > 2 && length == 2) {
        to[0] = SHUFFLE(v_load(from), v_load(from + LANES), EVERY_OTHER, 0);
        to[1] = SHUFFLE(v_load(from), v_load(from + LANES), EVERY_OTHER, 1);
    } else if (PIECE > 3) {
        vreal v[] = {v_load(from), v_load(from + LANES), v_load(from + 2 * LANES)};
        to[0] = EVERY_THIRD(v, 0), to[1] = EVERY_THIRD(v, 1), to[2] = EVERY_THIRD(v, 2);
    }
}

INLINE void unpack_short_runs(real *to, const vreal *from, int length) {
    if (length == 1) {
        v_store(to, from[0]);
    } else if (PIECE > 2 && length == 2) {
        v_store(to, SHUFFLE(from[0], from[1], ALTERNATE, 0));
        v_store(to + LANES, SHUFFLE(from[0], from[1], ALTERNATE, 1));
    } else if (PIECE > 3) {
        v_store(to, TAKE_TURNS(from, 0));
        v_store(to + LANES, TAKE_TURNS(from, LANES));
        v_store(to + 2 * LANES, TAKE_TURNS(from, 2 * LANES));
    }
}

INLINE void move_flat(const flat_group *flat, nd_group many, bool packs) {
    const nd_operand *operand = flat->operand;
    const int length = flat->run_length, whole = length ? many.count / LANES : 0;
    const ptrdiff_t step = flat->step;
    vscalar *at = flat->view.at;
    runs memory = {matrix_of(operand, many.first), operand->batch_stride * PARTS, LANES - 1};
    for (int left = whole; left > 0; left--, at += step, memory.first += LANES * memory.stride) {
        if (length >= PIECE)
            move_run(at, 1, memory, length, packs);
        else if (packs)
            pack_short_runs((vreal *)at, memory.first, length);
        else
            unpack_short_runs(memory.first, (vreal *)at, length);
    }
    for (int first = whole * LANES; first < many.count; first += LANES, at += step) {
        if (packs)
            pack_group(at, flat->view.row_step, flat->view.column_step, operand,
                       lanes_from(many, first));
        else
            unpack_group(operand, lanes_from(many, first), at, flat->view.row_step,
                         flat->view.column_step);
    }
}

void pack_flat(const flat_group *to, nd_group many) { move_flat(to, many, true); }
void unpack_flat(const flat_group *from, nd_group many) { move_flat(from, many, false); }

/* LANES numbers of memory, whose complex parts alternate. */
INLINE vscalar split_parts(vreal low, vreal high) {
    return s_make(SHUFFLE(low, high, EVERY_OTHER, 0), SHUFFLE(low, high, EVERY_OTHER, 1));
}

INLINE vreal join_parts(vscalar x, bool high) {
    if (!ND_COMPLEX) return s_real(x);
    return high ? SHUFFLE(s_real(x), s_imag(x), ALTERNATE, 1)
                : SHUFFLE(s_real(x), s_imag(x), ALTERNATE, 0);
}

INLINE vscalar s_load(const real *from) {
    return ND_COMPLEX ? split_parts(v_load(from), v_load(from + LANES)) : s_from_real(v_load(from));
}

INLINE void s_store(real *to, vscalar x) {
    v_store(to, join_parts(x, false));
    if (ND_COMPLEX) v_store(to + LANES, join_parts(x, true));
}

INLINE vscalar s_load_some(const real *from, int count) {
    vreal low = v_load_some(from, count * PARTS);
    if (!ND_COMPLEX) return s_from_real(low);
    return split_parts(low,
                       2 * count > LANES ? v_load_some(from + LANES, 2 * count - LANES) : v_zero());
}

INLINE void s_store_some(real *to, vscalar x, int count) {
    v_store_some(to, join_parts(x, false), count * PARTS);
    if (count * PARTS > LANES) v_store_some(to + LANES, join_parts(x, true), 2 * count - LANES);
}

/* The rows of one matrix, as a batch of which LANES make a group. */
static nd_operand rows_as_batch(const nd_operand *matrices, int64_t index) {
    nd_operand rows = *matrices;
    rows.data = matrix_of(matrices, index);
    rows.rows = 1;
    rows.batch_stride = matrices->row_stride;
    return rows;
}

static bool has_contiguous_columns(const nd_operand *x) {
    return x->row_stride == 1 || x->rows == 1;
}

void pack_block(block to, const nd_operand *from, int64_t index) {
    nd_operand rows = rows_as_batch(from, index);
    int m = (int)from->rows, n = (int)from->columns, whole = m / LANES;
    if (has_contiguous_columns(from)) {
        for (int j = 0; j < n; j++) {
            const real *source = (const real *)rows.data + j * rows.column_stride * PARTS;
            vscalar *column = column_of(to, j);
            for (int v = 0; v < whole; v++) column[v] = s_load(source + v * LANES * PARTS);
            if (m % LANES) column[whole] = s_load_some(source + whole * LANES * PARTS, m % LANES);
        }
        return;
    }
    for (int v = 0; v * LANES < m; v++)
        pack_group(to.at + v, 0, to.pitch, &rows,
                   (nd_group){v * LANES, smaller(m - v * LANES, LANES)});
    for (int j = 0; m % LANES && j < n; j++)
        column_of(to, j)[whole] = s_select(rows_from(m, whole), s_zero(), column_of(to, j)[whole]);
}

void unpack_block(const nd_operand *to, int64_t index, block from) {
    nd_operand rows = rows_as_batch(to, index);
    int m = (int)to->rows, n = (int)to->columns, whole = m / LANES;
    if (has_contiguous_columns(to)) {
        for (int j = 0; j < n; j++) {
            real *target = (real *)rows.data + j * rows.column_stride * PARTS;
            const vscalar *column = column_of(from, j);
            for (int v = 0; v < whole; v++) s_store(target + v * LANES * PARTS, column[v]);
            if (m % LANES) s_store_some(target + whole * LANES * PARTS, column[whole], m % LANES);
        }
        return;
    }
    for (int v = 0; v * LANES < m; v++)
        unpack_group(&rows, (nd_group){v * LANES, smaller(m - v * LANES, LANES)}, from.at + v, 0,
                     from.pitch);
}

void transpose_block(block to, block from, int row_vectors, int column_vectors) {
    for (int i = 0; i < row_vectors; i++)
        for (int j = 0; j < column_vectors * PARTS; j++) {
            const vreal *source = (vreal *)block_from(from, i, j / PARTS * LANES).at + j % PARTS;
            vreal *target = (vreal *)block_from(to, j / PARTS, i * LANES).at + j % PARTS;
            vreal v[LANES];
            UNROLLED for (int k = 0; k < LANES; k++) v[k] = source[k * from.pitch * PARTS];
            transpose(v);
            UNROLLED for (int k = 0; k < LANES; k++) target[k * to.pitch * PARTS] = v[k];
        }
}
