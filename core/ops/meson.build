layer_sources = files('access.c', 'axes.c', 'copy.c', 'derived.c', 'direct.c', 'dtype_info.c',
  'elementwise.c', 'event.c', 'floats.c', 'functions.c', 'gather.c', 'generate.c', 'graph.c',
  'item.c', 'join.c', 'memory.c', 'pack.c', 'random.c', 'record.c', 'reduce.c', 'reshape.c',
  'statistics.c', 'tad.c', 'totals.c', 'transfer.c')
