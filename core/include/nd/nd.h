/* ndrt: N-dimensional arrays and dense linear algebra on the device that an INI file names.
 *
 * This header includes all the others that a program needs. In their comments, a "host" is the
 * program that calls ndrt, and "host memory" is the CPU's.
 *
 * Unless its comment says otherwise, every function
 *   - may be called from any thread, with handles made on any other;
 *   - borrows its arguments for the length of the call;
 *   - returns once its work is queued, without waiting for the device. One that submits work may
 *     still wait for a free context, for a kernel to compile, for room when memory is short, for
 *     its work on blocking wrapped memory (nd/wrap.h), or for what nd_release may wait for;
 *   - returns a failure code, or NULL, having changed nothing (see nd/error.h). */
#ifndef ND_ND_H
#define ND_ND_H

#include <nd/access.h>
#include <nd/aggregate.h>
#include <nd/array.h>
#include <nd/blas.h>
#include <nd/config.h>
#include <nd/create.h>
#include <nd/dlpack.h>
#include <nd/dtype.h>
#include <nd/dtype_info.h>
#include <nd/error.h>
#include <nd/fft.h>
#include <nd/index.h>
#include <nd/inspect.h>
#include <nd/io.h>
#include <nd/lapack.h>
#include <nd/linalg.h>
#include <nd/memory.h>
#include <nd/ops.h>
#include <nd/properties.h>
#include <nd/rearrange.h>
#include <nd/record.h>
#include <nd/reduce.h>
#include <nd/runtime.h>
#include <nd/scope.h>
#include <nd/select.h>
#include <nd/solver_into.h>
#include <nd/sort.h>
#include <nd/spatial.h>
#include <nd/stream_scope.h>
#include <nd/tables.h>
#include <nd/tensor.h>
#include <nd/transfer.h>
#include <nd/view.h>
#include <nd/wrap.h>

#endif
