conformance_groups += {'batched_panels': files('panels.c'), 'simd_factors': []}
