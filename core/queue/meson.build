layer_sources = files('advance.c', 'conjugates.c', 'finite.c', 'group.c', 'inspect.c', 'label.c', 'launch.c', 'log.c',
  'queue.c', 'resolve.c', 'strides.c', 'tiles.c')
