/* A provider of the primitives role is a list of rows, each defined in its primitive's file. */
#ifndef ND_COMMON_PRIMITIVE_ROWS_H
#define ND_COMMON_PRIMITIVE_ROWS_H

#include <nd/plugin/primitives.h>

/* For arithmetic that the back ends share. */
#ifdef __CUDACC__
#define ND_HOST_AND_DEVICE static inline __host__ __device__
#else
#define ND_HOST_AND_DEVICE static inline
#endif

/* The functions are those of nd_routine_vtable, and get the provider's state. */
typedef struct nd_primitive_row {
    uint32_t routine;
    nd_status (*supports)(void *state, int device, const nd_call *call, nd_plan *plan);
    nd_status (*run)(void *state, nd_context *context, const nd_call *call, const nd_plan *plan,
                     const nd_workspace *workspace);
} nd_primitive_row;

/* The list ends in NULL. No primitive has flags so far. */
static inline const nd_primitive_row *nd_primitive_row_find(const nd_primitive_row *const *rows,
                                                            const nd_call *call) {
    while (*rows && ((*rows)->routine != call->routine || call->flags != 0)) rows++;
    return *rows;
}

#endif
