cuda_headers_source = custom_target('cuda_headers', input: [scalar_headers, cuda_kernel_headers],
  output: 'headers.c', capture: true, command: [embed, 'nd_kernel_headers', '@INPUT@'])
cuda_builtin_image = custom_target('cuda_builtin', input: cuda_builtin_source,
  output: 'builtin.fatbin', depfile: 'builtin.d',
  command: [nvcc_base_command, '-fatbin', '-Xfatbin=-compress-all',
    '-I' + meson.project_source_root() / 'kernels/scalar'])
cuda_builtin_array = custom_target('cuda_builtin_array', input: cuda_builtin_image,
  output: 'builtin.c', capture: true, command: [embed, 'nd_builtin_kernels', '@INPUT@'])
cuda_aggregate = custom_target('cuda_aggregate', input: 'aggregate.cu',
  output: 'aggregate.o', depfile: 'aggregate.d',
  command: [nvcc_command, '-I' + meson.project_source_root() / 'kernels/scalar'])

# Whatever links this defines nd_kernel_headers, the files that its sources may include.
cuda_compiler_dep = declare_dependency(
  link_with: static_library('nd_cuda_compiler', 'compiler.c',
    c_args: '-DND_CUDA_MAJOR=' + cuda_major, dependencies: [cuda_vendor_dep, kernel_cache_dep]),
  include_directories: include_directories('.'),
  dependencies: [cuda_vendor_dep, kernel_cache_dep])

cuda_kernels_dep = declare_dependency(
  link_with: static_library('nd_cuda_kernels', 'arrange.c', 'arrange_fold.c', 'catalog.c',
    'kernels.c', 'launch.c', 'source.c',
    cuda_headers_source, cuda_builtin_array, cuda_aggregate,
    include_directories: cuda_kernel_includes, dependencies: cuda_compiler_dep),
  include_directories: [cuda_kernel_includes, include_directories('.')],
  dependencies: cuda_compiler_dep)
