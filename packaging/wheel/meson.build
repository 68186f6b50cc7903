# A wheel is a whole installation inside the Python package: ndrt/lib, ndrt/bin and ndrt/include.
wheel_python = import('python').find_installation(pure: false)
package_dir = wheel_python.get_install_dir() / 'ndrt'
library_dir = package_dir / 'lib'

# pip shows a build's log only when it fails, so one message names all that is missing.
missing_packages = []
if find_program('pkg-config', 'pkgconf', required: false).found()
  foreach name, package : {'inih': 'libinih-dev', 'jansson': 'libjansson-dev',
      'sleef': 'libsleef-dev', 'zlib': 'zlib1g-dev'}
    missing_packages += dependency(name, required: false).found() ? [] : package
  endforeach
else
  missing_packages += ['pkg-config', 'libinih-dev', 'libjansson-dev', 'libsleef-dev', 'zlib1g-dev']
endif
missing_packages += wheel_python.dependency(required: false).found() ? [] : 'python3-dev'
if missing_packages != []
  error('building ndrt needs what Debian and Ubuntu install with: apt-get install',
    ' '.join(missing_packages))
endif

# The library and the modules open what the wheel carries by name, through these run paths. NVIDIA's
# wheels have the CUDA runtime in the last two folders, for CUDA 13 and 12.
library_options = {
  'install_dir': library_dir,
  'build_rpath': '$ORIGIN/packaging/wheel',
  'install_rpath': '$ORIGIN:$ORIGIN/../../nvidia/cu13/lib:$ORIGIN/../../nvidia/cuda_runtime/lib',
}

# With a name of its own, no other package is given this copy. threadpoolctl knows it by the prefix.
carried_blas = 'libscipy_openblas_ndrt.so'
carried_formats = 'libndrt_formats.so'
add_project_arguments('-DND_DEFAULT_BLAS="@0@"'.format(carried_blas),
  '-DND_FORMAT_LIBRARIES="@0@"'.format(carried_formats), language: 'c')

custom_target('carried_blas', output: [carried_blas, 'OpenBLAS-licenses.txt'],
  command: [wheel_python, files('copy_openblas.py'), find_program('patchelf'), '@OUTPUT@'],
  install: true, install_dir: library_dir)

formats_zip = dependency('libzip', required: get_option('npz'))
formats_csv = cc.find_library('csv', has_headers: 'csv.h', required: false)
shared_library('ndrt_formats', 'formats.c', dependencies: [formats_zip, formats_csv],
  c_args: ['-DHAS_ZIP=@0@'.format(formats_zip.found().to_int()),
    '-DHAS_CSV=@0@'.format(formats_csv.found().to_int())],
  install: true, install_dir: library_dir)

install_subdir('../../core/include/nd', install_dir: package_dir / 'include')
install_data('libndrt.so.ld', rename: 'libndrt.so', install_dir: library_dir)
configure_file(input: 'ndrt.pc.in', output: 'ndrt.pc',
  configuration: {'VERSION': meson.project_version()}, install_dir: library_dir / 'pkgconfig')
