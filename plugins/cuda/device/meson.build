cuda_device_dep = declare_dependency(
  link_with: static_library('nd_cuda_device', 'current.c', 'device.c', 'graphs.c', 'green_streams.c',
    'memory.c',
    'streams.c', 'survey.c', c_args: cuda_arch_defines, dependencies: cuda_kernel_cache_dep),
  dependencies: cuda_kernel_cache_dep)
