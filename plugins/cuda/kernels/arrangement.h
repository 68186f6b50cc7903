/* Decides how a call is laid over the device: which kernel, and with what grid. No CUDA in here. */
#ifndef ND_CUDA_ARRANGEMENT_H
#define ND_CUDA_ARRANGEMENT_H

#include "parameters.h"

#include <nd/plugin/dtype_table.h>
#include <nd/plugin/kernels.h>

enum { ND_MAX_OPERANDS = ND_MAX_INPUTS + 1 };

typedef enum nd_skeleton {
    ND_SKELETON_MAP,
    ND_SKELETON_TILES,
    ND_SKELETON_SCATTER,
    ND_SKELETON_REDUCE_LONG,
    ND_SKELETON_REDUCE_SHORT,
    ND_SKELETON_SCAN
} nd_skeleton;

/* With the instructions, everything that a kernel's code depends on. It has no padding. */
typedef struct nd_kernel_form {
    uint8_t skeleton, indexing, lane_space, lanes, unroll, tile_side;
    uint8_t builtin_bytes; /* the element size of a plain copy or fill, else 0 */
    uint8_t reduction, result, scatter_offset, instruction_count, input_count, scalar_count;
    uint8_t terms;                   /* of a float sum */
    uint8_t access[ND_MAX_OPERANDS]; /* the output first */
} nd_kernel_form;

/* The rest, which reaches the kernel as arguments. */
typedef struct nd_kernel_grid {
    nd_geometry geometry;
    uint64_t blocks;
    uint8_t ranks[2];           /* of the spaces; 0 stands for one point */
    uint8_t order[ND_MAX_RANK]; /* the call's dimensions, space by space, fastest first */
} nd_kernel_grid;

typedef struct nd_arrangement {
    nd_kernel_form form;
    nd_kernel_grid grid;
    size_t workspace_bytes;
} nd_arrangement;

void nd_arrange(const nd_kernel_call *call, int multiprocessors, nd_arrangement *arrangement);

/* The geometry and block count of the kernel that joins the partial results of a split reduction.
 */
uint64_t nd_arrange_partials(nd_geometry *geometry);

/* The blocks that a short float fold keeps room for on a multiprocessor, or 0 to leave it open. */
static inline int nd_resident_blocks(const nd_kernel_form *form, nd_dtype dtype) {
    if (form->skeleton < ND_SKELETON_REDUCE_LONG || form->reduction > ND_REDUCE_PROD ||
        (dtype != ND_F32 && dtype != ND_F64) || form->indexing == ND_INDEXING_GENERAL)
        return 0;
    if (form->instruction_count <= 3 && form->terms != ND_TERMS_POWERS) return 5;
    return form->instruction_count <= 16 ? 4 : 0;
}

static inline int nd_spaces_of(nd_skeleton skeleton) {
    return skeleton == ND_SKELETON_MAP || skeleton == ND_SKELETON_SCATTER ? 1 : 2;
}

/* For the two files that implement the above. */

typedef struct nd_program_traits {
    uint32_t loaded; /* a bit for each operand that is read at every point */
    int loaded_bytes, widest_load;
    int cost; /* roughly, the machine instructions of one evaluation */
} nd_program_traits;

void nd_arrange_fold(const nd_kernel_call *call, const nd_program_traits *traits,
                     int multiprocessors, nd_arrangement *arrangement);

/* Halves `copies` until that many evaluations make a kernel that compiles quickly. */
int nd_affordable_copies(const nd_program_traits *traits, int copies);

/* As many packs as keep enough bytes in flight, up to `most`. */
uint8_t nd_choose_unroll(const nd_program_traits *traits, int lanes, int most);

/* How an operand is accessed in packs of `lanes` along `dimension`. */
uint8_t nd_choose_access(const nd_kernel_call *call, int operand, int dimension, int lanes);

/* Sets lanes and accesses: in packs if all `operands` allow that, else a point at a time. */
void nd_choose_packs(const nd_kernel_call *call, uint32_t operands, int dimension, int lanes,
                     nd_kernel_form *form);

/* Sets the counts of packs from the order of dimensions and the lanes. */
void nd_count_packs(const nd_kernel_call *call, nd_arrangement *arrangement);

static inline const nd_kernel_operand *nd_operand_of(const nd_kernel_call *call, int operand) {
    return operand == 0 ? &call->output : &call->inputs[operand - 1];
}

static inline int nd_bytes_of(nd_dtype dtype) { return (int)nd_dtype_describe(dtype)->bytes; }

static inline uint64_t nd_magnitude(int64_t x) { return x < 0 ? 0 - (uint64_t)x : (uint64_t)x; }

static inline uint64_t nd_divide_up(uint64_t n, uint64_t by) { return (n + by - 1) / by; }

static inline int nd_ceil_log2(uint64_t n) { return n <= 1 ? 0 : 64 - __builtin_clzll(n - 1); }

#endif
