conformance_groups += {
  'batched_panels': files('panels.c', 'checks.c'),
  'batched_blocked': files('blocked.c'),
  'simd_factors': [],
  'simd_edges': files('simd_edges.c'),
}
