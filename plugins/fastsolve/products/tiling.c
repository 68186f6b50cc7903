#include "tiling.h"

#include "kernels/product_parameters.h"

#include <nd/plugin/blas.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(nd_product_layout) <= ND_KERNEL_INTEGERS * sizeof(int),
               "the launch has room");

enum {
    PATCH = ND_PRODUCT_PATCH,
    THREADS = ND_PRODUCT_THREADS,
    SQUARE_TILE = 32,
    LEAST_DEPTH = 16,
    LEAST_BLOCKS_TO_HALVE = 1024,
    MOST_DEEP_TILES = 256,
    DEEP_TILE_BYTES = 384, /* of a row of A */
    LEAST_COLUMNS_FOR_WORDS = 13
};

_Static_assert(THREADS *PATCH < 1 << ND_EXTENT_BITS, "the longest side of a tile can be packed");

typedef struct tiling {
    const nd_operand *operands;
    int word;        /* in elements */
    bool reads_c;    /* otherwise C's tiles take the place of A's and B's */
    bool is_general; /* no operand is symmetric or triangular */
    bool has_vector; /* B is one column, which is kept without padding */
    bool by_words[ND_BLAS_C + 1];
    int rows, columns, depth;
    int pitches[ND_BLAS_C + 1], sizes[ND_BLAS_C + 1]; /* of a row, and of a tile */
} tiling;

static int at_most(int64_t count, int most) { return count < most ? (int)count : most; }
static int parts_of(int count, int each) { return (count + each - 1) / each; }
static int patches(int extent) { return parts_of(extent, PATCH); }

/* Lanes that read `run` elements side by side from each of several places meet in no bank when the
 * places are an odd number of runs apart. */
static int odd_multiple(int least, int run) { return (parts_of(least, run) | 1) * run; }

/* The extent of tiles that cover `extent` about equally, with up to `lanes` patches each. */
static int even_share(int64_t extent, int lanes) {
    int most = lanes * PATCH;
    if (extent <= most) return (int)extent;
    return patches((int)nd_blocks_for(extent, nd_blocks_for(extent, most))) * PATCH;
}

static void size_tiles(tiling *t) {
    int *pitches = t->pitches, lanes = patches(t->columns);
    int unit = t->by_words[ND_BLAS_A] ? t->word : 1;
    pitches[ND_BLAS_A] = odd_multiple(t->depth, unit);
    t->sizes[ND_BLAS_A] = odd_multiple(t->rows * pitches[ND_BLAS_A], patches(t->rows) * unit);
    for (int i = ND_BLAS_B; i <= ND_BLAS_C; i++) {
        const nd_operand *x = &t->operands[i];
        bool by_columns = llabs(x->row_stride) < llabs(x->column_stride);
        pitches[i] = by_columns ? odd_multiple(lanes * PATCH, t->word) : lanes * PATCH;
        int rows = i == ND_BLAS_B ? t->depth : t->rows;
        t->sizes[i] = odd_multiple(rows * pitches[i], lanes * t->word);
    }
    if (!t->has_vector) return;
    pitches[ND_BLAS_B] = 1;
    t->sizes[ND_BLAS_B] = t->depth | 1;
}

static bool is_shared(const tiling *t, int operand) {
    return t->operands[operand].batch_stride == 0;
}

static int copies_in(int room, int size) {
    return room < size ? 0 : size > 0 ? room / size : THREADS;
}

/* How many matrices have their tiles in so many elements. Words are kept back for alignment. */
static int matrices_in(const tiling *t, int room) {
    int each = t->reads_c ? t->sizes[ND_BLAS_C] : 0, left = room - 2 * t->word;
    for (int i = ND_BLAS_A; i <= ND_BLAS_B; i++) {
        if (is_shared(t, i))
            left -= t->sizes[i];
        else
            each += t->sizes[i];
    }
    return at_most(copies_in(left, each), copies_in(room, t->sizes[ND_BLAS_C]));
}

/* Shallower tiles give idle threads matrices of their own, and so leave fewer blocks. */
static bool may_halve_depth(const tiling *t, int64_t blocks) {
    return !t->has_vector && t->depth >= 2 * LEAST_DEPTH && blocks >= LEAST_BLOCKS_TO_HALVE;
}

/* A few products take as long as one block does, which then gets a small tile and few steps. */
static void deepen_few_tiles(tiling *t, int64_t batch) {
    const nd_operand *c = &t->operands[ND_BLAS_C];
    if (c->rows <= SQUARE_TILE || c->columns <= SQUARE_TILE ||
        batch * nd_blocks_for(c->rows, SQUARE_TILE) >
            MOST_DEEP_TILES / nd_blocks_for(c->columns, SQUARE_TILE))
        return;
    t->rows = even_share(c->rows, SQUARE_TILE / PATCH);
    t->columns = even_share(c->columns, SQUARE_TILE / PATCH);
    t->depth = even_share(t->operands[ND_BLAS_A].columns,
                          DEEP_TILE_BYTES / ND_PRODUCT_WORD * t->word / PATCH);
}

/* Returns how many matrices fit. */
static int choose_tiles(tiling *t, int room, int64_t batch) {
    int64_t m = t->operands[ND_BLAS_C].rows, n = t->operands[ND_BLAS_C].columns;
    t->depth = even_share(t->operands[ND_BLAS_A].columns, SQUARE_TILE / PATCH);
    t->rows = even_share(m, THREADS / patches(at_most(n, SQUARE_TILE)));
    t->columns = even_share(n, THREADS / patches(t->rows));
    if (t->is_general) deepen_few_tiles(t, batch);
    for (;;) {
        size_tiles(t);
        int fitting = matrices_in(t, room);
        int wanted = THREADS / (patches(t->rows) * patches(t->columns));
        if (fitting > 0 && fitting * 2 <= wanted && may_halve_depth(t, batch / fitting)) {
            t->depth = even_share(t->operands[ND_BLAS_A].columns, patches(t->depth) / 2);
            continue;
        }
        if (fitting > 0) return at_most(fitting, wanted);
        if (t->rows >= t->columns)
            t->rows = even_share(m, patches(t->rows) * 3 / 4);
        else
            t->columns = even_share(n, patches(t->columns) * 3 / 4);
    }
}

static int inverse_of(int lanes) { return parts_of(1 << ND_INVERSE_BITS, lanes); }

typedef struct axis {
    nd_tile_axis shown;
    int extent;
} axis;

static void exchange(axis *x, axis *y) {
    axis kept = *x;
    *x = *y;
    *y = kept;
}

static void put_closer_first(axis *x, axis *y) {
    if (y->extent > 1 && (x->extent == 1 || abs(y->shown.stride) < abs(x->shown.stride)))
        exchange(x, y);
}

/* Gives the threads to the axes in the order of their strides. */
static void plan_copy(nd_tile_layout *layout, const nd_operand *x, int unit, int matrices, int rows,
                      int columns) {
    int matrices_bit = layout->matrix_pitch ? ND_MATRICES_BIT : ND_ONE_BIT;
    axis axes[] = {{{ND_COLUMNS_BIT, (int)x->column_stride * unit, unit, 0, 0}, columns / unit},
                   {{ND_ROWS_BIT, (int)x->row_stride, layout->row_pitch, 0, 0}, rows},
                   {{matrices_bit, (int)x->batch_stride, layout->matrix_pitch, 0, 0}, matrices}};
    if (!layout->by_words) put_closer_first(&axes[0], &axes[1]);
    put_closer_first(&axes[1], &axes[2]);
    if (!layout->by_words) put_closer_first(&axes[0], &axes[1]);
    for (int i = 0, threads = THREADS; i < 3; threads /= axes[i++].shown.lanes)
        axes[i].shown.lanes = at_most(axes[i].extent, threads);
    /* The innermost loop is the cheapest. Where the second axis needs one, the third has one lane.
     */
    if (parts_of(axes[1].extent, axes[1].shown.lanes) > axes[2].extent)
        exchange(&axes[1], &axes[2]);
    for (int i = 0; i < 3; i++) {
        layout->axes[i] = axes[i].shown;
        layout->axes[i].inverse = inverse_of(axes[i].shown.lanes);
    }
}

static void place_tiles(const tiling *t, nd_product_layout *layout) {
    for (int i = ND_BLAS_A, start = 0; i <= ND_BLAS_C; i++) {
        nd_tile_layout *tiles = &layout->operands[i];
        int matrices = is_shared(t, i) ? 1 : layout->matrices;
        tiles->start = i == ND_BLAS_C && !t->reads_c ? 0 : start;
        tiles->row_pitch = t->pitches[i];
        tiles->matrix_pitch = matrices > 1 ? t->sizes[i] : 0;
        tiles->by_words = t->by_words[i];
        plan_copy(tiles, &t->operands[i], t->by_words[i] ? t->word : 1, matrices,
                  i == ND_BLAS_B ? t->depth : t->rows, i == ND_BLAS_A ? t->depth : t->columns);
        start = parts_of(start + t->sizes[i] * matrices, t->word) * t->word;
    }
}

static bool has_whole_words(const nd_operand *x, int word) {
    return x->columns > 1 && x->column_stride == 1 && (uintptr_t)x->data % ND_PRODUCT_WORD == 0 &&
           ((x->columns | x->row_stride | x->batch_stride) & (word - 1)) == 0;
}

static int bytes_of(nd_dtype dtype) { return dtype == ND_F32 ? 4 : dtype == ND_C128 ? 16 : 8; }

static void assign_lanes(nd_product_layout *layout, int patch) {
    layout->row_lanes = parts_of(layout->rows, patch);
    layout->column_lanes = parts_of(layout->columns, patch);
    layout->row_inverse = inverse_of(layout->row_lanes);
    layout->column_inverse = inverse_of(layout->column_lanes);
}

void nd_tile_product(nd_kernel_launch *launch) {
    const nd_operand *c = &launch->operands[ND_BLAS_C];
    int bytes = bytes_of(c->dtype), options = launch->integers[0];
    tiling t = {.operands = launch->operands,
                .word = ND_PRODUCT_WORD / bytes,
                .is_general = launch->name.variant == ND_GENERAL_PRODUCT,
                .has_vector = c->columns == 1 && !(options & ND_WITH_TRIANGULAR_A),
                .reads_c = launch->operands[ND_BLAS_BETA].dtype != ND_DTYPE_NONE ||
                           launch->numbers[2] != 0 || launch->numbers[3] != 0};
    for (int i = ND_BLAS_A; i <= ND_BLAS_C; i++)
        t.by_words[i] = has_whole_words(&t.operands[i], t.word);
    /* Rows of A that are whole words apart meet in the banks, unless many lanes share each. */
    if (t.word > 1 && c->columns < LEAST_COLUMNS_FOR_WORDS) t.by_words[ND_BLAS_A] = false;
    int fitting =
        choose_tiles(&t, (int)nd_kernel_form_of(launch->name).shared_bytes / bytes, launch->batch);
    nd_product_layout layout = {
        .options = options,
        .matrices = at_most(launch->batch, fitting),
        .rows = t.rows,
        .columns = t.columns,
        .depth = t.depth,
        .row_blocks = options & ND_WITH_TRIANGULAR_A ? 1 : nd_blocks_for(c->rows, t.rows),
        .column_blocks = nd_blocks_for(c->columns, t.columns)};
    assign_lanes(&layout, PATCH);
    place_tiles(&t, &layout);
    memcpy(launch->integers, &layout, sizeof layout);
    launch->grid[0] =
        nd_blocks_for(launch->batch, layout.matrices) * layout.row_blocks * layout.column_blocks;
}

/* Beyond this order the tiles' wider reads make up for their copy. */
enum { MOST_PACKED_ORDER = 15 };

/* Matrices or rows of a multiple of this many elements would lie in too few banks, and sooner where
 * each lane has a matrix of wide elements to itself. */
static int bank_period(const nd_operand *c) {
    return c->dtype != ND_F32 && c->rows <= PATCH && c->columns <= PATCH ? 4 : 8;
}

static bool is_dense_by_rows(const nd_operand *x) { return nd_row_pitch(x) == x->columns; }

static bool is_packed(const nd_operand *x, int period) {
    int64_t size = x->rows * x->columns;
    return (is_dense_by_rows(x) || nd_column_pitch(x) == x->rows) &&
           (x->batch_stride == 0 || (x->batch_stride == size && size % period != 0));
}

static bool has_packed_rows(const nd_operand *x, int period) {
    return is_dense_by_rows(x) && x->columns % period != 0;
}

bool nd_is_packed_product(const nd_operand *operands, int64_t batch) {
    const nd_operand *a = &operands[ND_BLAS_A], *b = &operands[ND_BLAS_B],
                     *c = &operands[ND_BLAS_C];
    int period = bank_period(c);
    if (b->rows > MOST_PACKED_ORDER || b->columns > MOST_PACKED_ORDER || !is_packed(b, period))
        return false;
    if (c->rows <= MOST_PACKED_ORDER)
        return batch > 1 && is_packed(a, period) && is_packed(c, period) && is_dense_by_rows(c);
    return batch == 1 && has_packed_rows(a, period) && has_packed_rows(c, period);
}

static bool suits_smaller_patches(int64_t extent) {
    return parts_of((int)extent, PATCH - 1) == patches((int)extent);
}

/* Smaller patches waste less arithmetic, wherever they take no more threads. */
int nd_packed_variant(const nd_operand *c) {
    return suits_smaller_patches(c->columns) &&
           (c->rows > MOST_PACKED_ORDER || suits_smaller_patches(c->rows));
}

/* A block takes several matrices of a batch, or several rows of a tall one: so many of these parts
 * that every run starts at a word. */
bool nd_pack_product(nd_kernel_launch *launch, int variant) {
    const nd_operand *x = launch->operands, *c = &x[ND_BLAS_C];
    bool tall = launch->batch == 1;
    int bytes = bytes_of(c->dtype), word = ND_PRODUCT_WORD / bytes, n = (int)c->columns;
    int room = (int)nd_kernel_form_of(launch->name).shared_bytes / bytes, each = 0;
    int sizes[ND_BLAS_C + 1], fixed[ND_BLAS_C + 1];
    for (int i = ND_BLAS_A; i <= ND_BLAS_C; i++) {
        if ((uintptr_t)x[i].data % ND_PRODUCT_WORD != 0) return false;
        sizes[i] = (int)(!tall ? x[i].batch_stride : i == ND_BLAS_B ? 0 : x[i].columns);
        fixed[i] = sizes[i] ? 0 : parts_of((int)(x[i].rows * x[i].columns), word) * word;
        room -= fixed[i];
        each += sizes[i];
    }
    int lanes = THREADS / patches(n), patch = PATCH - variant;
    int parts =
        at_most(copies_in(room, each), tall ? lanes * patch : lanes / patches((int)c->rows));
    parts -= parts % word;
    if (parts == 0) return false;

    nd_product_layout layout = {.options = launch->integers[0],
                                .matrices = tall ? 1 : parts,
                                .rows = tall ? parts : (int)c->rows,
                                .columns = n};
    assign_lanes(&layout, patch);
    for (int i = ND_BLAS_A, start = 0; i <= ND_BLAS_C; i++) {
        layout.operands[i] = (nd_tile_layout){
            .start = start, .matrix_pitch = tall ? 0 : sizes[i], .block_step = parts * sizes[i]};
        start += fixed[i] + parts * sizes[i];
    }
    launch->name.id = ND_KERNEL_PACKED_PRODUCT;
    launch->name.variant = variant;
    memcpy(launch->integers, &layout, sizeof layout);
    launch->grid[0] = nd_blocks_for(tall ? c->rows : launch->batch, parts);
    return true;
}
