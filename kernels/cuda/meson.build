cuda_kernel_headers = files('canonical.cuh', 'fold.cuh', 'interpreter.cuh',
  'interpreter_parameters.h', 'interpreter_values.cuh', 'map.cuh', 'operands.cuh', 'parameters.h',
  'points.cuh', 'reduce.cuh', 'refold.cuh', 'scan.cuh')
cuda_builtin_source = files('builtin.cu')
cuda_kernel_includes = include_directories('.')
