cuda_sort = custom_target('cuda_sort', input: 'sort.cu', output: 'sort.o', depfile: 'sort.d',
  command: [nvcc_command, '-DCCCL_DISABLE_NVTX', '-DNVTX_DISABLE'])

# CUB's headers bring in a little of the C++ library.
cuda_primitives_dep = declare_dependency(sources: [files('provider.c'), cuda_sort],
  include_directories: include_directories('.'),
  dependencies: [common_primitives_dep, cuda_vendor_dep, cc.find_library('stdc++')])
