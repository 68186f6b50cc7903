/* A route is a family of calls that fastsolve takes in one way. module.c lists the routes, and a
 * call goes to the first that supports it. */
#ifndef ND_FASTSOLVE_ROUTE_H
#define ND_FASTSOLVE_ROUTE_H

#include "launcher.h"

#include <nd/plugin/solvers.h>

/* The last of a plan's notes says which route took the call. The others are the route's. */
enum { ND_NOTE_ROUTE = 7 };

/* As in nd_routine_vtable. A supports that declines leaves the plan as it was. */
typedef struct nd_route {
    nd_status (*supports)(const nd_launcher *launcher, int device, const nd_call *call,
                          nd_plan *plan);
    nd_status (*prepare)(nd_launcher *launcher, nd_preparation *preparation, const nd_call *call,
                         const nd_plan *plan);
    nd_status (*plan)(nd_context *context, const nd_call *call, nd_plan *plan); /* optional */
    nd_status (*run)(nd_launcher *launcher, nd_context *context, const nd_call *call,
                     const nd_plan *plan, const nd_workspace *workspace);
} nd_route;

/* Small products, and the batches of BLAS for which the vendor would take a call for each matrix or
 * vector. */
extern const nd_route nd_product_route, nd_vector_route;

/* Large products in single precision, on tensor cores. It is a provider by itself. */
extern const nd_route nd_split_route;

/* Batches of matrices of up to order 32, in one launch. */
extern const nd_route nd_small_route;

/* Eigh and the SVD of batches of up to 1024 rows. */
extern const nd_route nd_spectral_route;

/* As its supports, for an EIGH or SVD whose caller has no faster way. */
nd_status nd_spectral_plan(const nd_launcher *launcher, int device, const nd_call *call,
                           nd_plan *plan);
bool nd_spectral_beats_vendor(const nd_device_info *device, const nd_call *call);

/* Eigh of one large matrix, or of a few in turn, on the whole device. */
extern const nd_route nd_grid_eigh_route;

/* As its supports, for an EIGH of however small an order. */
nd_status nd_grid_eigh_plan(const nd_launcher *launcher, int device, const nd_call *call,
                            nd_plan *plan);

/* SYEVD and GESVD, by the routes above. */
extern const nd_route nd_spectral_step_route;

/* QR, its steps and least squares, on tiles of columns in registers. */
extern const nd_route nd_householder_route;

/* Exponentials of matrices of up to order 32. */
extern const nd_route nd_exponential_route;

/* LU, Cholesky and triangular solves by panels, in a few launches for the whole batch. */
extern const nd_route nd_factor_route;

/* LU and Cholesky of one large matrix, with updates by the chosen BLAS. */
extern const nd_route nd_blocked_factor_route;

/* Tall matrices and large SVDs, as products of the chosen BLAS. */
extern const nd_route nd_large_route;

/* For a batched route's supports: whether a test wants this call to reach a later route. */
static inline bool nd_is_lowered_spectral_call(const nd_launcher *launcher, const nd_call *call) {
    return launcher->lowers_thresholds && call->batch == 1 &&
           (call->routine == ND_LAPACK_EIGH || call->routine == ND_LAPACK_SVD);
}

/* Waits for all that the context's stream has been given. */
nd_status nd_route_wait(const nd_launcher *launcher, nd_context *context);

#endif
