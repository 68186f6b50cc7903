/* The host's half of kernels/cuda/interpreter.cuh. No CUDA in here. */
#ifndef ND_CUDA_INTERPRETER_H
#define ND_CUDA_INTERPRETER_H

#include "arrangement.h"
#include "interpreter_parameters.h"

/* Lays a call over the interpreter so that it folds as under the arrangement that it is given, and
 * leaves workspace enough for both. False, with no change, if the interpreter cannot run it. */
bool nd_interpreter_arrange(const nd_kernel_call *call, nd_arrangement *arrangement);

/* Roughly, the instructions that the interpreter would run at all points together. */
uint64_t nd_interpreter_work(const nd_kernel_call *call);

/* Fills in all but the geometry, for a call that was arranged. */
void nd_interpreter_pack(const nd_kernel_call *call, int lanes, int unroll,
                         nd_interpreter_parameters *parameters);

#endif
