cuda_routine_kernels = []
foreach name : ['batch_arguments', 'lu_kernels', 'matrix_kernels', 'qr_kernels', 'solve_kernels',
    'spectral_kernels']
  cuda_routine_kernels += custom_target(name, input: name + '.cu', output: name + '.o',
    depfile: name + '.d', command: nvcc_command)
endforeach

cuda_routines_dep = declare_dependency(
  link_with: static_library('nd_cuda_routines', 'blas.c', 'handles.c', 'idle_handles.c',
    'lapack.c', 'lu.c',
    'cholesky.c', 'geev.c', 'preload.c', 'qr.c', 'solve_guard.c', 'spectra.c', cuda_routine_kernels,
    dependencies: cuda_vendor_dep),
  include_directories: include_directories('.'),
  dependencies: cuda_vendor_dep)
