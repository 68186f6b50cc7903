conformance_groups += {
  'batched_middling_eigh': files('spectral.c'),
  'batched_middling_svd': [],
}
