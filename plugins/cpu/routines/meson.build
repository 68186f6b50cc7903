cpu_routines_dep = declare_dependency(
  link_with: static_library('nd_cpu_routines', 'blas.c', 'host_library.c', 'lapack.c',
    'lapack_factors.c', 'lapack_spectral.c', 'library_threads.c', 'spread.c',
    include_directories: scalar_includes,
    dependencies: common_dep),
  include_directories: include_directories('.'),
  dependencies: common_dep)
