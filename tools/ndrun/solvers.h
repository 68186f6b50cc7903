/* The solver OPs. Each has a function that runs it and, but for det, one that judges it. */
#ifndef ND_NDRUN_SOLVERS_H
#define ND_NDRUN_SOLVERS_H

#include "operations.h"

void run_solve(job *work);
void run_lstsq(job *work);
void run_inv(job *work);
void run_expm(job *work);
void run_det(job *work);
void run_cholesky(job *work);
void run_qr(job *work);
void run_eig(job *work);
void run_eigh(job *work);
void run_svd(job *work);
void run_lu(job *work);

/* A times a vector of ones. */
nd_array *multiply_by_ones(const job *work);

nd_status solve_residual(const job *work, double *scaled);
nd_status lstsq_residual(const job *work, double *scaled);
nd_status inv_residual(const job *work, double *scaled);
nd_status cholesky_residual(const job *work, double *scaled);
nd_status qr_residual(const job *work, double *scaled);
nd_status eig_residual(const job *work, double *scaled);
nd_status eigh_residual(const job *work, double *scaled);
nd_status svd_residual(const job *work, double *scaled);
nd_status lu_residual(const job *work, double *scaled);

#endif
