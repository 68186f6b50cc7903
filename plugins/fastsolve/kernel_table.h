/* Every kernel of fastsolve. A new one takes a function in a .cuh file of kernels/, that file's
 * name in meson.build, an id here, and a row in kernel_table.c. launcher.h then runs it on any
 * device. */
#ifndef ND_FASTSOLVE_KERNEL_TABLE_H
#define ND_FASTSOLVE_KERNEL_TABLE_H

#include <nd/dtype.h>
#include <nd/plugin/device.h>

typedef enum nd_kernel_id {
    /* A lane group for each matrix. The variant is what nd_padded_variant gives. */
    ND_KERNEL_SOLVE_ONE,
    ND_KERNEL_SOLVE,
    ND_KERNEL_SOLVE_FACTORED,
    ND_KERNEL_DETERMINANT,
    ND_KERNEL_LU,
    ND_KERNEL_CHOLESKY,
    ND_KERNEL_QR_R,
    ND_KERNEL_QR,
    ND_KERNEL_EIGENVALUES,
    ND_KERNEL_EIGH,
    ND_KERNEL_SINGULAR_VALUES,
    ND_KERNEL_SVD,
    ND_KERNEL_FIT_ONE,
    ND_KERNEL_FIT,

    /* The general eigenproblem. The variant is what nd_eig_variant gives. */
    ND_KERNEL_EIG,

    /* BLAS. Only the product has variants, which product_parameters.h names. */
    ND_KERNEL_PRODUCT,
    ND_KERNEL_PACKED_PRODUCT,
    ND_KERNEL_REDUCE_VECTORS,
    ND_KERNEL_UPDATE_VECTORS,

    /* Products of f16 parts, for f32 and c64. */
    ND_KERNEL_SPLIT_LINES,
    ND_KERNEL_SPLIT_PRODUCT,
    ND_KERNEL_PLAIN_PRODUCT,

    ND_KERNEL_EXPONENTIAL,

    /* Blocked LU, Cholesky and triangular solves. A second variant has twice the threads. */
    ND_KERNEL_SURVEY_ROWS,
    ND_KERNEL_LU_STEP,
    ND_KERNEL_LU_CLUSTER_STEP,
    ND_KERNEL_LU_FINISH,
    ND_KERNEL_EXCHANGE_ROWS,
    ND_KERNEL_SCALE_SYSTEM,
    ND_KERNEL_FINISH_SYSTEM,
    ND_KERNEL_DETERMINANT_OF_FACTORS,
    ND_KERNEL_CHOLESKY_STEP,
    ND_KERNEL_LONE_CHOLESKY_STEP,
    ND_KERNEL_FILL_CHOLESKY,
    ND_KERNEL_SUBSTITUTE_TINY,
    ND_KERNEL_SUBSTITUTE_ONE,
    ND_KERNEL_SUBSTITUTE,

    /* Steps of the tall and large routes, with one variant. */
    ND_KERNEL_SCALED_COPY,
    ND_KERNEL_COPY_WORDS,
    ND_KERNEL_BALANCE,
    ND_KERNEL_UNBALANCE,
    ND_KERNEL_DIVIDE_ROWS,
    ND_KERNEL_COLUMN_SUMS,
    ND_KERNEL_FIX_SIGNS,

    /* The stages of eigh and the SVD for middling matrices. spectral/forms.h has their variants. */
    ND_KERNEL_TRIDIAGONALISE,
    ND_KERNEL_BIDIAGONALISE,
    ND_KERNEL_EIGH_MERGE,
    ND_KERNEL_SVD_MERGE,
    ND_KERNEL_EIGH_STRIPS,
    ND_KERNEL_SVD_STRIPS,
    ND_KERNEL_BACK_TRANSFORM,

    /* Eigh of one matrix on the whole device. */
    ND_KERNEL_GRID_REDUCTION,
    ND_KERNEL_GRID_MERGE,
    ND_KERNEL_GRID_STEP,
    ND_KERNEL_BAND_PANEL_STEP,
    ND_KERNEL_CHASE_BULGES,
    ND_KERNEL_APPLY_SWEEPS,

    /* The Householder route. The first four have the variants of householder/tiles.h. */
    ND_KERNEL_FACTOR_PANEL,
    ND_KERNEL_APPLY_REFLECTORS,
    ND_KERNEL_SOLVE_TRIANGLE,
    ND_KERNEL_FACTOR_CLUSTER_PANEL,
    ND_KERNEL_BLOCK_REFLECTOR_STEP,
    ND_KERNEL_LARGE_FIT_STEP,
    ND_KERNEL_SETTLE_FIT,
    ND_KERNEL_GATHER_TRIANGLES,
    ND_KERNEL_APPLY_SVDS,
    ND_KERNEL_COPY_COLUMNS,
    ND_KERNEL_LARGEST_EXPONENTS,

    ND_KERNEL_IDS
} nd_kernel_id;

enum { ND_KERNEL_DTYPES = 4, ND_MOST_VARIANTS = 16, ND_MOST_CONSTANTS = 8 };

/* One compiled kernel. Its source sees the dtype as `scalar`, and that of its parts as `real`. */
typedef struct nd_kernel_name {
    nd_kernel_id id;
    nd_dtype dtype;
    int variant;
} nd_kernel_name;

/* What a name stands for. */
typedef struct nd_kernel_form {
    unsigned threads;      /* in a block, along x; the source sees THREADS */
    unsigned least_blocks; /* on a multiprocessor at once, which caps the registers; 0 for any */
    unsigned shared_bytes; /* dynamic */
    unsigned matrices, columns; /* what one block covers, for the caller's grid */
    struct nd_constant {
        const char *name;
        int value;
    } constants[ND_MOST_CONSTANTS]; /* the source sees each as a constexpr int */
} nd_kernel_form;

/* The place of a dtype among f32, f64, c64 and c128, or -1. */
int nd_kernel_dtype_index(nd_dtype dtype);

/* False for a dtype or a variant that the kernel does not have. */
bool nd_kernel_exists(nd_kernel_name name);

/* The rest take names that exist. */
nd_kernel_form nd_kernel_form_of(nd_kernel_name name);

/* The caller frees `source->text`. False when out of memory. */
bool nd_kernel_source_of(nd_kernel_name name, nd_kernel_source *source);

/* The variant of a lane group's kernel for matrices of up to this order; past 32 it has none. */
int nd_padded_variant(int64_t order);
int nd_eig_variant(int64_t order);

/* The source of each kernel that a release builds ahead, as above. False past the last. */
bool nd_kernel_list(int index, nd_kernel_source *source);

#endif
