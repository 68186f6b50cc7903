layer_sources = files('table.c', 'lapack.c', 'softmax.c', 'sort.c')
layer_sources += files('fft.c', 'fft_order.c', 'rearrange.c')
layer_sources += files('selection/masks.c', 'selection/operands.c', 'selection/scatter_add.c',
  'selection/sets.c')
layer_sources += files('blas/check.c', 'blas/functions.c', 'blas/submit.c')
layer_sources += files('products/fused_product.c', 'products/matmul.c', 'products/oversize.c',
  'products/tiling.c')
layer_sources += files('spatial.c', 'tensor/contraction.c', 'tensor/einsum.c', 'tensor/functions.c')

# The solvers of nd/linalg.h, and how their primitives break into LAPACK's steps.
layer_sources += files('linalg/batch_status.c', 'linalg/cholesky.c', 'linalg/least_squares.c',
  'linalg/lu.c', 'linalg/norms.c', 'linalg/qr.c', 'linalg/scaling.c', 'linalg/solve.c',
  'linalg/signs.c', 'linalg/solver.c', 'linalg/spectral.c')
layer_sources += files('decompose/cholesky.c', 'decompose/least_squares.c', 'decompose/lu.c',
  'decompose/qr.c', 'decompose/spectral.c')
layer_sources += files('decompose/full_rank.c', 'linalg/into.c')
layer_sources += files('linalg/eig.c', 'linalg/hermitian.c', 'decompose/eig.c')
layer_sources += files('linalg/matrix_functions.c', 'decompose/exponential.c',
  'decompose/substitute.c')
