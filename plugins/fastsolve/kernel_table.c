#include "kernel_table.h"

#include "householder/tiles.h"
#include "kernels/product_parameters.h"
#include "provider.h"
#include "spectral/forms.h"
#include "split/split_parameters.h"

#include <stdio.h>
#include <stdlib.h>

extern const nd_source_file nd_fastsolve_headers[];

#define ENTRY "nd_fastsolve"

static const struct scalar_type {
    nd_dtype dtype;
    const char *real;
    bool is_complex;
} scalar_types[ND_KERNEL_DTYPES] = {{ND_F32, "float", false},
                                    {ND_F64, "double", false},
                                    {ND_C64, "float", true},
                                    {ND_C128, "double", true}};

/* Sets of them. */
enum {
    F32 = 1,
    F64 = 2,
    C64 = 4,
    C128 = 8,
    REAL = F32 | F64,
    SINGLE = F32 | C64,
    WIDE = F64 | C128,
    ANY = 15
};

typedef struct kernel_row {
    const char *header, *function;
    unsigned dtypes;
    int variants;
    nd_kernel_form (*describe)(const struct kernel_row *row, nd_kernel_name name);
    int width;    /* the right-hand sides that it takes at once, if several */
    bool vectors; /* whether it makes Q, eigenvectors or singular vectors */
} kernel_row;

/* Matrices are padded to one of these orders, and each has this many lanes for a matrix. */
static const struct padding {
    int order, lanes;
} paddings[] = {{4, 4}, {8, 8}, {16, 16}, {24, 32}, {32, 32}};

enum { PADDINGS = ND_COUNT(paddings), GROUP_THREADS = 64, STEP_THREADS = 256 };

/* A tiny matrix has the registers to keep its factors for several rounds of right-hand sides. */
enum { LEAST_SOLVE_WIDTH = 16 };

int nd_padded_variant(int64_t order) {
    int variant = 0;
    while (variant < PADDINGS && order > paddings[variant].order) variant++;
    return variant;
}

/* Left alone, the SVD and eigh take more registers for their reflectors than their iterations can
 * afford. These caps were measured on an H200. */
static unsigned least_blocks_of(nd_kernel_name name, int order) {
    if (name.id == ND_KERNEL_EIGH) return name.dtype == ND_F64 && order == 32 ? 8 : 0;
    if (name.id != ND_KERNEL_SVD && name.id != ND_KERNEL_SINGULAR_VALUES) return 0;
    if (name.dtype == ND_F32 && order == 16) return 10;
    if (name.dtype == ND_F32 || (name.dtype == ND_F64 && order == 16)) return 8;
    return name.dtype == ND_C64 && order > 16 ? 6 : 0;
}

static nd_kernel_form lane_groups(const kernel_row *row, nd_kernel_name name) {
    struct padding padded = paddings[name.variant];
    int width = row->width == 0 ? 1 : row->width < padded.order ? row->width : padded.order;
    if (name.id == ND_KERNEL_SOLVE && width < LEAST_SOLVE_WIDTH) width = LEAST_SOLVE_WIDTH;
    return (nd_kernel_form){.threads = GROUP_THREADS,
                            .least_blocks = least_blocks_of(name, padded.order),
                            .matrices = (unsigned)(GROUP_THREADS / padded.lanes),
                            .columns = (unsigned)width,
                            .constants = {{"N", padded.order},
                                          {"LANES", padded.lanes},
                                          {"WIDTH", width},
                                          {"VECTORS", row->vectors}}};
}

/* Its loops stop at the true order, so padding only leaves lanes idle, and few sizes will do. */
static const int eig_orders[] = {4, 8, 32};

int nd_eig_variant(int64_t order) {
    int variant = 0;
    while (variant < (int)ND_COUNT(eig_orders) && order > eig_orders[variant]) variant++;
    return variant;
}

static nd_kernel_form matrix_groups(const kernel_row *row, nd_kernel_name name) {
    (void)row;
    int order = eig_orders[name.variant];
    return (nd_kernel_form){.threads = 32,
                            .matrices = (unsigned)(32 / order),
                            .columns = 1,
                            .constants = {{"N", order}, {"LANES", order}, {"VECTORS", true}}};
}

/* Shared memory and registers run out at the same number of blocks. */
static nd_kernel_form product(const kernel_row *row, nd_kernel_name name) {
    (void)row;
    bool packed = name.id == ND_KERNEL_PACKED_PRODUCT;
    unsigned blocks = name.dtype == ND_F32 ? 8 : name.dtype == ND_C128 ? 4 : 6;
    unsigned kibibytes = name.dtype == ND_F32 ? 27 : name.dtype == ND_C128 ? 48 : 36;
    return (nd_kernel_form){
        .threads = ND_PRODUCT_THREADS,
        .least_blocks = blocks,
        .shared_bytes = kibibytes << 10,
        .constants = {{"STRUCTURED", !packed && name.variant == ND_STRUCTURED_PRODUCT},
                      {"PATCH", ND_PRODUCT_PATCH - (packed ? name.variant : 0)}}};
}

static nd_kernel_form split_tiles(const kernel_row *row, nd_kernel_name name) {
    (void)row;
    if (name.id == ND_KERNEL_SPLIT_LINES)
        return (nd_kernel_form){.threads = ND_SPLITTING_THREADS, .least_blocks = 2};
    if (name.id == ND_KERNEL_PLAIN_PRODUCT)
        return (nd_kernel_form){.threads = ND_MULTIPLYING_THREADS, .least_blocks = 2};
    return (nd_kernel_form){.threads = ND_SPLIT_PRODUCT_THREADS,
                            .least_blocks = 1,
                            .shared_bytes = ND_SPLIT_SHARED_BYTES};
}

static nd_kernel_form vectors(const kernel_row *row, nd_kernel_name name) {
    (void)row, (void)name;
    return (nd_kernel_form){.threads = ND_VECTOR_THREADS};
}

/* A thread keeps a row of a panel in at most half of its registers. */
static nd_kernel_form row_panels(const kernel_row *row, nd_kernel_name name) {
    int panel = (name.dtype == ND_C128 ? 16 : 32) >> name.variant;
    int sides = row->width ? row->width : panel;
    return (nd_kernel_form){.threads = 512U << name.variant,
                            .least_blocks = 1,
                            .columns = (unsigned)sides,
                            .constants = {{"PANEL", panel}, {"SIDES", sides}}};
}

/* The narrowest of those panels is a whole number of these tiles. */
static nd_kernel_form long_columns(const kernel_row *row, nd_kernel_name name) {
    (void)row;
    return (nd_kernel_form){.threads = name.id == ND_KERNEL_EXCHANGE_ROWS ? 1024 : 512,
                            .columns = 8,
                            .constants = {{"PANEL", 8}}};
}

static nd_kernel_form tiny_triangles(const kernel_row *row, nd_kernel_name name) {
    (void)row, (void)name;
    return (nd_kernel_form){.threads = 64, .constants = {{"PANEL", 16}, {"SIDES", 1}}};
}

/* Threads for a matrix of order 32. */
static nd_kernel_form patches(const kernel_row *row, nd_kernel_name name) {
    (void)row;
    return (nd_kernel_form){.threads = 256, .least_blocks = name.dtype == ND_C128 ? 1 : 3};
}

/* A warp keeps a square. */
static nd_kernel_form square_tiles(const kernel_row *row, nd_kernel_name name) {
    (void)row;
    unsigned blocks = name.dtype == ND_C128 ? 2 : 4;
    if (name.id == ND_KERNEL_LONE_CHOLESKY_STEP) blocks = 3;
    return (nd_kernel_form){
        .threads = 128, .least_blocks = blocks, .columns = 32, .constants = {{"PANEL", 32}}};
}

static nd_kernel_form tall_step(const kernel_row *row, nd_kernel_name name) {
    (void)row, (void)name;
    return (nd_kernel_form){.threads = STEP_THREADS};
}

static nd_kernel_form spectral(const kernel_row *row, nd_kernel_name name) {
    (void)row;
    return nd_spectral_form(name);
}

static nd_kernel_form column_tiles(const kernel_row *row, nd_kernel_name name) {
    (void)row;
    return nd_tile_form(name);
}

static nd_kernel_form one_warp(const kernel_row *row, nd_kernel_name name) {
    (void)row, (void)name;
    return (nd_kernel_form){.threads = 32};
}

static nd_kernel_form jacobi_block(const kernel_row *row, nd_kernel_name name) {
    (void)row, (void)name;
    return (nd_kernel_form){.threads = 512, .least_blocks = 2};
}

static const kernel_row rows[ND_KERNEL_IDS] = {
    [ND_KERNEL_SOLVE_ONE] = {"lu", "solve_one", ANY, PADDINGS, .describe = lane_groups},
    [ND_KERNEL_SOLVE] = {"lu", "solve", ANY, PADDINGS, lane_groups, .width = 32},
    [ND_KERNEL_SOLVE_FACTORED] = {"substitution", "solve_factored", ANY, PADDINGS, lane_groups,
                                  .width = 32},
    [ND_KERNEL_DETERMINANT] = {"lu", "determinant", ANY, PADDINGS, .describe = lane_groups},
    [ND_KERNEL_LU] = {"lu", "lu", ANY, PADDINGS, .describe = lane_groups},
    [ND_KERNEL_CHOLESKY] = {"cholesky", "cholesky", ANY, PADDINGS, .describe = lane_groups},
    [ND_KERNEL_QR_R] = {"qr", "qr", ANY, PADDINGS, .describe = lane_groups},
    [ND_KERNEL_QR] = {"qr", "qr", ANY, PADDINGS, lane_groups, .vectors = true},
    [ND_KERNEL_EIGENVALUES] = {"eigh", "eigh", ANY, PADDINGS, .describe = lane_groups},
    [ND_KERNEL_EIGH] = {"eigh", "eigh", ANY, PADDINGS, lane_groups, .vectors = true},
    [ND_KERNEL_SINGULAR_VALUES] = {"svd", "svd", ANY, PADDINGS, .describe = lane_groups},
    [ND_KERNEL_SVD] = {"svd", "svd", ANY, PADDINGS, lane_groups, .vectors = true},
    [ND_KERNEL_FIT_ONE] = {"least_squares", "least_squares", ANY, PADDINGS,
                           .describe = lane_groups},
    [ND_KERNEL_FIT] = {"least_squares", "least_squares", ANY, PADDINGS, lane_groups, .width = 4},
    [ND_KERNEL_EIG] = {"eig", "eig", ANY, ND_COUNT(eig_orders), .describe = matrix_groups},
    [ND_KERNEL_PRODUCT] = {"product", "product", ANY, ND_PRODUCT_VARIANTS, .describe = product},
    [ND_KERNEL_PACKED_PRODUCT] = {"product_packed", "packed_product", ANY, ND_PACKED_VARIANTS,
                                  .describe = product},
    [ND_KERNEL_REDUCE_VECTORS] = {"vectors", "reduce_vectors", ANY, 1, .describe = vectors},
    [ND_KERNEL_UPDATE_VECTORS] = {"vectors", "update_vectors", ANY, 1, .describe = vectors},
    [ND_KERNEL_SPLIT_LINES] = {"splitting", "split_lines", SINGLE, 1, .describe = split_tiles},
    [ND_KERNEL_SPLIT_PRODUCT] = {"split_product", "split_product", SINGLE, 1,
                                 .describe = split_tiles},
    [ND_KERNEL_PLAIN_PRODUCT] = {"plain_product", "plain_product", SINGLE, 1,
                                 .describe = split_tiles},
    [ND_KERNEL_EXPONENTIAL] = {"exponential", "exponential", ANY, 1, .describe = patches},
    [ND_KERNEL_SURVEY_ROWS] = {"panel_lu", "survey_rows", ANY, 1, .describe = square_tiles},
    [ND_KERNEL_LU_STEP] = {"panel_lu", "lu_step<false>", ANY, 2, .describe = row_panels},
    [ND_KERNEL_LU_CLUSTER_STEP] = {"panel_lu", "lu_step<true>", ANY, 2, .describe = row_panels},
    [ND_KERNEL_EXCHANGE_ROWS] = {"large_system", "exchange_rows", ANY, 1, .describe = long_columns},
    [ND_KERNEL_SCALE_SYSTEM] = {"large_system", "scale_system", ANY, 1, .describe = long_columns},
    [ND_KERNEL_FINISH_SYSTEM] = {"large_system", "finish_system", ANY, 1, .describe = long_columns},
    [ND_KERNEL_LU_FINISH] = {"panel_lu", "lu_finish", ANY, 2, .describe = row_panels},
    [ND_KERNEL_DETERMINANT_OF_FACTORS] = {"panel_lu", "determinant_of_factors", ANY, 1,
                                          .describe = square_tiles},
    [ND_KERNEL_CHOLESKY_STEP] = {"panel_cholesky", "cholesky_step<false>", ANY, 1,
                                 .describe = square_tiles},
    [ND_KERNEL_LONE_CHOLESKY_STEP] = {"panel_cholesky", "cholesky_step<true>", F64, 1,
                                      .describe = square_tiles},
    [ND_KERNEL_FILL_CHOLESKY] = {"panel_cholesky", "fill_cholesky", ANY, 1,
                                 .describe = square_tiles},
    [ND_KERNEL_SUBSTITUTE_TINY] = {"panel_solve", "solve_tiny_triangles", ANY, 1,
                                   .describe = tiny_triangles},
    [ND_KERNEL_SUBSTITUTE_ONE] = {"panel_solve", "solve_panels", ANY, 2, row_panels, .width = 1},
    [ND_KERNEL_SUBSTITUTE] = {"panel_solve", "solve_panels", ANY, 2, .describe = row_panels},
    [ND_KERNEL_SCALED_COPY] = {"tall_steps", "scaled_copy", ANY, 1, .describe = tall_step},
    [ND_KERNEL_COPY_WORDS] = {"tall_steps", "copy_words", F64, 1, .describe = tall_step},
    [ND_KERNEL_BALANCE] = {"tall_steps", "balance", WIDE, 1, .describe = tall_step},
    [ND_KERNEL_UNBALANCE] = {"tall_steps", "unbalance", WIDE, 1, .describe = tall_step},
    [ND_KERNEL_DIVIDE_ROWS] = {"divide_rows", "divide_rows", WIDE, 1, .describe = square_tiles},
    [ND_KERNEL_COLUMN_SUMS] = {"tall_steps", "column_sums", WIDE, 1, .describe = tall_step},
    [ND_KERNEL_FIX_SIGNS] = {"tall_steps", "fix_signs", ANY, 1, .describe = tall_step},
    [ND_KERNEL_TRIDIAGONALISE] = {"reduction", "tridiagonalise", ANY, ND_REDUCTION_VARIANTS,
                                  .describe = spectral},
    [ND_KERNEL_BIDIAGONALISE] = {"reduction", "bidiagonalise", ANY, ND_REDUCTION_VARIANTS,
                                 .describe = spectral},
    [ND_KERNEL_EIGH_MERGE] = {"merge", "merge_band", REAL, ND_SPECTRAL_VARIANTS,
                              .describe = spectral},
    [ND_KERNEL_SVD_MERGE] = {"merge", "merge_band", REAL, ND_SPECTRAL_VARIANTS,
                             .describe = spectral},
    [ND_KERNEL_EIGH_STRIPS] = {"strips", "expand_strip", REAL, ND_SPECTRAL_VARIANTS,
                               .describe = spectral},
    [ND_KERNEL_SVD_STRIPS] = {"strips", "expand_strip", REAL, ND_SPECTRAL_VARIANTS,
                              .describe = spectral},
    [ND_KERNEL_BACK_TRANSFORM] = {"back_transform", "back_transform", ANY, ND_SPECTRAL_VARIANTS,
                                  .describe = spectral},
    [ND_KERNEL_GRID_REDUCTION] = {"grid_reduction", "tridiagonalise_across_grid", ANY,
                                  ND_GRID_REDUCTION_VARIANTS, .describe = spectral},
    [ND_KERNEL_GRID_MERGE] = {"grid_merge", "merge_across_grid", REAL, 1, .describe = spectral},
    [ND_KERNEL_GRID_STEP] = {"grid_steps", "grid_step", ANY, 1, .describe = spectral},
    [ND_KERNEL_BAND_PANEL_STEP] = {"band_panels", "band_panel_step", ANY, 1, .describe = spectral},
    [ND_KERNEL_CHASE_BULGES] = {"bulge_chase", "chase_bulges", ANY, 1, .describe = spectral},
    [ND_KERNEL_APPLY_SWEEPS] = {"sweeps", "apply_sweeps", ANY, 1, .describe = spectral},
    [ND_KERNEL_FACTOR_PANEL] = {"householder", "factor_panel", ANY, ND_TILE_SHAPES,
                                .describe = column_tiles},
    [ND_KERNEL_APPLY_REFLECTORS] = {"householder", "apply_reflectors", ANY, ND_TILE_SHAPES,
                                    .describe = column_tiles},
    [ND_KERNEL_SOLVE_TRIANGLE] = {"triangle_fit", "solve_triangle", ANY, ND_TRIANGLE_TILE_SHAPES,
                                  .describe = column_tiles},
    [ND_KERNEL_FACTOR_CLUSTER_PANEL] = {"householder", "factor_panel", ANY, ND_CLUSTER_TILE_SHAPES,
                                        .describe = column_tiles},
    [ND_KERNEL_BLOCK_REFLECTOR_STEP] = {"block_reflector", "block_reflector_step", ANY, 1,
                                        .describe = tall_step},
    [ND_KERNEL_LARGE_FIT_STEP] = {"large_fit", "large_fit_step", ANY, 1, .describe = tall_step},
    [ND_KERNEL_SETTLE_FIT] = {"settle_fit", "settle_fit", ANY, 1, .describe = jacobi_block},
    [ND_KERNEL_GATHER_TRIANGLES] = {"settle_fit", "gather_triangles", ANY, 1,
                                    .describe = tall_step},
    [ND_KERNEL_APPLY_SVDS] = {"settle_fit", "apply_svds", ANY, 1, .describe = jacobi_block},
    [ND_KERNEL_LARGEST_EXPONENTS] = {"copy_columns", "largest_exponents", ANY, 1,
                                     .describe = one_warp},
    [ND_KERNEL_COPY_COLUMNS] = {"copy_columns", "copy_columns", ANY, 1, .describe = tall_step},
};

int nd_kernel_dtype_index(nd_dtype dtype) {
    for (int i = 0; i < ND_KERNEL_DTYPES; i++)
        if (scalar_types[i].dtype == dtype) return i;
    return -1;
}

bool nd_kernel_exists(nd_kernel_name name) {
    const kernel_row *row = &rows[name.id];
    int type = nd_kernel_dtype_index(name.dtype);
    return type >= 0 && row->dtypes >> type & 1 && name.variant < row->variants &&
           name.variant < ND_MOST_VARIANTS && row->describe(row, name).threads > 0;
}

nd_kernel_form nd_kernel_form_of(nd_kernel_name name) {
    return rows[name.id].describe(&rows[name.id], name);
}

bool nd_kernel_source_of(nd_kernel_name name, nd_kernel_source *source) {
    const kernel_row *row = &rows[name.id];
    const struct scalar_type *type = &scalar_types[nd_kernel_dtype_index(name.dtype)];
    nd_kernel_form form = nd_kernel_form_of(name);
    char *text = NULL;
    size_t bytes = 0;
    FILE *out = open_memstream(&text, &bytes);
    if (!out) return false;
    /* A failed write shows in ferror. */
    (void)fprintf(out, "using real = %s;\nconstexpr bool COMPLEX = %d;\n", type->real,
                  type->is_complex);
    (void)fprintf(out, "constexpr int THREADS = %u", form.threads);
    for (int i = 0; i < ND_MOST_CONSTANTS && form.constants[i].name; i++)
        (void)fprintf(out, ", %s = %d", form.constants[i].name, form.constants[i].value);
    (void)fprintf(out, ";\n#include \"%s.cuh\"\n", row->header);
    (void)fputs("extern \"C\" __global__ void __launch_bounds__(THREADS", out);
    if (form.least_blocks) (void)fprintf(out, ", %u", form.least_blocks);
    (void)fprintf(out, ")\n" ENTRY "(const __grid_constant__ parameters p) { %s(p); }\n",
                  row->function);
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed) {
        free(text);
        return false;
    }
    *source = (nd_kernel_source){.size = sizeof *source,
                                 .text = text,
                                 .entry = ENTRY,
                                 .headers = nd_fastsolve_headers,
                                 .shared_bytes = form.shared_bytes};
    return true;
}

/* Small orders and common dtypes come first, for a build that stops early. */
bool nd_kernel_list(int index, nd_kernel_source *source) {
    for (int type = 0; type < ND_KERNEL_DTYPES; type++)
        for (int variant = 0; variant < ND_MOST_VARIANTS; variant++)
            for (int id = 0; id < ND_KERNEL_IDS; id++) {
                nd_kernel_name name = {(nd_kernel_id)id, scalar_types[type].dtype, variant};
                if (nd_kernel_exists(name) && index-- == 0)
                    return nd_kernel_source_of(name, source);
            }
    return false;
}
