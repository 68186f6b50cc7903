cpu_primitives_dep = declare_dependency(
  sources: files('fft.c', 'fourier.c', 'nearest.c', 'provider.c', 'scatter_add.c', 'search.c',
    'sort.c'),
  include_directories: include_directories('.'), dependencies: common_primitives_dep)
