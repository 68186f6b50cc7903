cpu_routines_dep = declare_dependency(
  link_with: static_library('nd_cpu_routines', 'blas.c', 'long_sums.c', 'host_library.c', 'lapack.c',
    'careful.c', 'lapack_factors.c', 'lapack_lu.c', 'lapack_spectral.c', 'threading.c',
    'blas_tiles.c', 'lapack_blocked.c', 'gate.c', 'host_call.c', 'loading.c', 'openblas.c',
    'process_limits.c', 'vendor.c', 'vendor_loading.c',
    include_directories: scalar_includes,
    dependencies: common_dep),
  include_directories: include_directories('.'),
  dependencies: common_dep)
