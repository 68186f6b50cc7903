cuda_primitive_objects = []
foreach name : ['fft_steps', 'nearest', 'scatter_add', 'search', 'softmax', 'sort']
  cuda_primitive_objects += custom_target('cuda_' + name, input: name + '.cu', output: name + '.o',
    depfile: name + '.d', command: [nvcc_command, '-DCCCL_DISABLE_NVTX', '-DNVTX_DISABLE'])
endforeach

# CUB's headers bring in a little of the C++ library.
cuda_primitives_dep = declare_dependency(sources: [files('fft.c', 'provider.c'), cuda_primitive_objects],
  include_directories: include_directories('.'),
  dependencies: [common_primitives_dep, cuda_vendor_dep, cc.find_library('stdc++')])
