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

cuda_compiler_dep = declare_dependency(
  link_with: static_library('nd_cuda_compiler', 'compiler.c',
    c_args: '-DND_CUDA_MAJOR=' + cuda_major, dependencies: [cuda_vendor_dep, kernel_cache_dep]),
  include_directories: include_directories('.'),
  dependencies: [cuda_vendor_dep, kernel_cache_dep])

cuda_kernel_cache_dep = declare_dependency(
  link_with: static_library('nd_cuda_kernel_cache', 'background.c', 'kernel_cache.c',
    dependencies: cuda_compiler_dep),
  dependencies: cuda_compiler_dep)

prebuilt_architectures = get_option('prebuild')
if prebuilt_architectures == ['auto']
  prebuilt_architectures = []
  nvidia_smi = find_program('nvidia-smi', required: false)
  if get_option('optimization') not in ['2', '3', 's', 'plain'] or not meson.can_run_host_binaries()
    # A build for development is to be quick, and a cross build cannot run the step.
  elif get_option('gpu_arch') != 'all'
    prebuilt_architectures = [get_option('gpu_arch').strip('af')]
  elif nvidia_smi.found()
    gpus = run_command(nvidia_smi, '--query-gpu=compute_cap', '--format=csv,noheader', check: false)
    foreach code : gpus.returncode() == 0 ? gpus.stdout().replace('.', '').split() : []
      if code not in prebuilt_architectures and code.version_compare('>=75')
        prebuilt_architectures += code
      endif
    endforeach
  endif
endif
# The solvers' kernels take minutes, so auto leaves them to builds that are made to be installed.
prebuilds_solvers = (prebuilt_architectures != [] and
  (get_option('prebuild') != ['auto'] or not get_option('debug')))
summary('Kernels built ahead for', prebuilt_architectures == [] ? 'no GPU' : prebuilt_architectures,
  list_sep: ', ')

# With a module's nd_kernel_list, this makes the program that writes its nd_prebuilt_kernels.
cuda_prebuild_dep = declare_dependency(sources: files('prebuild.c'), dependencies: cuda_compiler_dep)

cuda_source_dep = declare_dependency(
  link_with: static_library('nd_cuda_source', 'source.c', cuda_headers_source,
    include_directories: cuda_kernel_includes, dependencies: kernel_cache_dep),
  include_directories: [cuda_kernel_includes, include_directories('.')])

cuda_prebuilt = custom_target('cuda_prebuilt', output: 'prebuilt.c',
  capture: prebuilt_architectures == [],
  command: prebuilt_architectures == [] ? [embed, 'nd_prebuilt_kernels'] : [
    executable('prebuild_cuda', dependencies: [cuda_prebuild_dep, cuda_source_dep]),
    '@OUTPUT@', prebuilt_architectures])

cuda_kernels_dep = declare_dependency(
  link_with: static_library('nd_cuda_kernels', 'arrange.c', 'arrange_fold.c', 'builtins.c',
    'interpreter.c', 'kernels.c', 'launch.c', cuda_builtin_array, cuda_prebuilt, cuda_aggregate,
    dependencies: [cuda_kernel_cache_dep, cuda_source_dep]),
  dependencies: [cuda_kernel_cache_dep, cuda_source_dep])
