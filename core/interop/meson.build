layer_sources = files('dlpack_export.c', 'dlpack_import.c', 'dlpack_types.c', 'stream_scope.c',
  'wrap.c')
