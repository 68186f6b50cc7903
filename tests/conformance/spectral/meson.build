conformance_groups += {
  'batched_middling_eigh': files('spectral.c'),
  'batched_grid_eigh': [],
  'batched_middling_svd': [],
}
