# For a module to embed: NVRTC is handed these as text, under their bare names.
scalar_headers = files('scalar.h', 'scalar_bool.h', 'scalar_complex.h', 'scalar_complex_wide.h',
  'scalar_extended.h', 'scalar_float.h', 'scalar_fold.h',
  'scalar_half.h', 'scalar_integer.h', 'scalar_ordered.h', 'scalar_random.h', 'scalar_types.h')
scalar_includes = include_directories('.')
