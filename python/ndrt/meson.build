package_dir = python.get_install_dir(subdir: 'ndrt')

# The stable ABI of Python 3.11, so that one binary serves every later version.
python_core = shared_module('_core', binding_sources, binding_table,
  name_prefix: '',
  name_suffix: 'abi3.so',
  c_args: '-DPy_LIMITED_API=0x030B0000',
  include_directories: '../src',
  dependencies: [ndrt_dep, python_dep, system_deps],
  install: true,
  install_dir: package_dir,
  install_rpath: is_wheel ? '$ORIGIN/lib' : get_option('prefix') / get_option('libdir'))
python.install_sources(python_sources, subdir: 'ndrt')
python.install_sources(python_torch_sources, subdir: 'ndrt/torch')

# Links to the sources make this folder of the build tree an importable package.
python_package = custom_target('package',
  output: 'package',
  command: ['ln', '-sfr', python_sources, meson.current_source_dir() / 'torch',
    meson.current_build_dir()],
  capture: true,
  depends: python_core,
  build_by_default: true)
