layer_sources = files('cache.c', 'constant.c', 'create.c', 'geometry.c', 'handle.c', 'owners.c',
  'quarantine.c', 'shape.c', 'slots.c', 'token.c', 'view.c')
