layer_sources = files('batch.c', 'dispatch.c', 'glance.c', 'invoke.c', 'label.c', 'matrices.c',
  'nested.c', 'overlap.c', 'signature.c')
