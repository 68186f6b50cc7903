conformance_groups += {
  'batched_long_qr': files('householder.c'),
  'batched_long_fits': [],
}
