cpu_primitives_dep = declare_dependency(
  sources: files('fft.c', 'fourier.c', 'nearest.c', 'provider.c', 'sort.c'),
  include_directories: include_directories('.'), dependencies: common_primitives_dep)
