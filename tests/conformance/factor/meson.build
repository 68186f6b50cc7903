conformance_groups += {'batched_panels': files('panels.c'), 'simd_factors': [],
  'simd_edges': files('simd_edges.c')}
