nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
cuda_found = false
if not nvcc.found()
  subdir_done()
endif

# A packaged nvcc may be a link or a wrapper script, so it is asked where its toolkit is.
fs = import('fs')
cuda_roots = []
foreach line : run_command(nvcc, '--dryrun', '-E', '-x', 'cu', '/dev/null',
    check: false).stderr().split('\n')
  if line.startswith('#$ TOP=')
    cuda_roots += line.substring(7).strip().replace('/bin/..', '')
  endif
endforeach
cuda_libdir = ''
foreach root : cuda_roots + ['/usr']
  foreach lib : ['lib64', 'lib', 'lib' / host_machine.cpu_family() + '-linux-gnu']
    if cuda_libdir == '' and fs.exists(root / lib / 'libcudart.so')
      cuda_libdir = root / lib
      cuda_includedir = root / 'include'
      cuda_include_args = root == '/usr' ? [] : ['-isystem' + cuda_includedir]
    endif
  endforeach
endforeach

nvcc_release = run_command(nvcc, '--version', check: false).stdout().split('release ')
cuda_version = nvcc_release.length() > 1 ? nvcc_release[1].split(',')[0] : ''
cuda_major = cuda_version.split('.')[0]

cuda_problem = ''
if cuda_version == ''
  cuda_problem = nvcc.full_path() + ' does not tell its version'
elif cuda_version.version_compare('<12.0')
  cuda_problem = 'the CUDA Toolkit is version @0@, and ndrt needs 12.0 or later'.format(cuda_version)
elif cuda_libdir == ''
  cuda_problem = 'nvcc was found, but not the libcudart.so of its toolkit'
else
  cuda_missing = []
  foreach header : ['cuda.h', 'cuda_runtime_api.h', 'cublas_v2.h', 'cufftXt.h', 'cusolverDn.h',
      'nvrtc.h']
    cuda_missing += fs.exists(cuda_includedir / header) ? [] : header
  endforeach
  foreach library : ['libcublas.so', 'libcusolver.so', 'libnvrtc.so.' + cuda_major]
    cuda_missing += fs.exists(cuda_libdir / library) ? [] : library
  endforeach
  if cuda_missing != []
    cuda_problem = 'the CUDA Toolkit of @0@ lacks @1@'.format(cuda_libdir, ', '.join(cuda_missing))
  else
    # It refuses a host compiler or a C library that is newer than itself.
    nvcc_trial = run_command(nvcc, '-arch=compute_75', '-std=c++17', '-ptx', '-x', 'cu', '/dev/null',
      '-o', meson.current_build_dir() / 'trial.ptx', check: false)
    if nvcc_trial.returncode() != 0
      cuda_problem = 'nvcc cannot compile an empty file: ' + nvcc_trial.stderr().strip()
    endif
  endif
endif
cuda_found = get_option('cuda').require(cuda_problem == '', error_message: cuda_problem).allowed()
if not cuda_found
  message('Building for the CPU alone: ' + cuda_problem)
  summary('CUDA', 'left out: ' + cuda_problem)
  subdir_done()
endif

# Meson leaves a run path that it did not add itself in the installed module.
cudart_dep = declare_dependency(compile_args: cuda_include_args,
  link_args: ['-L' + cuda_libdir, '-lcudart', '-Wl,-rpath,' + cuda_libdir])

# Machine code runs on later chips of its own generation, and PTX serves all the others. Making them
# all from one PTX halves the build time.
if get_option('gpu_arch') == 'all'
  nvcc_known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  nvcc_codes = ['compute_75']
  foreach code : ['sm_75', 'sm_80', 'sm_90', 'sm_100', 'sm_120']
    if code in nvcc_known
      nvcc_codes += code
    endif
  endforeach
  nvcc_arch_args = ['-arch=compute_75', '-code=' + ','.join(nvcc_codes)]
  cuda_arch_defines = ['-DND_ONLY_ARCHITECTURE=0']
else
  nvcc_arch_args = ['-gencode=arch=compute_@0@,code=sm_@0@'.format(get_option('gpu_arch'))]
  cuda_arch_defines = ['-DND_ONLY_ARCHITECTURE=' + get_option('gpu_arch').strip('af')]
endif

# For a custom target with one .cu input and a depfile, which makes header changes rebuild it. The
# host half needs no C++ library, so the C compiler can link it.
nvcc_base_command = [nvcc, nvcc_arch_args, '-std=c++17', '-O3', '--fmad=false',
  '-Xcompiler=-fPIC,-fvisibility=hidden,-fno-exceptions,-fno-threadsafe-statics,-Wall',
  get_option('werror') ? ['-Werror=all-warnings'] : [],
  '-I' + meson.project_source_root() / 'core/include',
  '-I' + meson.project_source_root() / 'kernels',
  '-I' + meson.project_source_root() / 'plugins/common',
  '-I' + meson.current_source_dir(),
  '-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@']
nvcc_command = [nvcc_base_command, '-c']

cuda_vendor_dep = declare_dependency(
  link_with: static_library('nd_cuda_vendor', 'driver.c', 'vendor.c',
    dependencies: [cudart_dep, common_dep]),
  include_directories: include_directories('.'),
  dependencies: [cudart_dep, common_dep])

subdir('kernels')
subdir('device')
subdir('routines')
subdir('primitives')

module_parts += {'cuda': [declare_dependency(sources: files('module.c')), cuda_device_dep,
  cuda_kernels_dep, cuda_routines_dep, cuda_primitives_dep, common_dep]}
