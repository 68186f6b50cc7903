# A group for each operation, because each compiles its own kernels on a GPU and they run in parallel.
conformance_groups += {
  'batched_solve': files('batched.c', 'medley.c'),
  'batched_extremes': files('extremes.c'),
  'batched_graded': files('graded.c'),
  'batched_lu': [],
  'batched_cholesky': [],
  'batched_qr': [],
  'batched_eigh': [],
  'batched_svd': [],
  'batched_least_squares': [],
}
