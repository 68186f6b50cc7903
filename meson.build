project('ndrt', 'c',
  version: '0.2.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0.1',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized',
    'pkgconfig.relocatable=true'])

cc = meson.get_compiler('c')
# No contraction: a result must not depend on how operations were fused or inlined.
add_project_arguments('-D_GNU_SOURCE', '-fvisibility=hidden', '-ffp-contract=off', '-Wshadow',
  '-Wvla', '-Wstrict-prototypes', '-Wmissing-prototypes', language: 'c')

system_deps = [dependency('threads'), cc.find_library('m'), dependency('dl')]
public_includes = include_directories('core/include')

# Folders add to these, so that the library, its modules and the tools all land in one directory.
module_parts = {} # name: [dependency]
tool_parts = {} # name: [dependency]

is_wheel = get_option('wheel')
library_options = {} # where the library and the modules are installed
if is_wheel
  subdir('packaging/wheel')
endif

subdir('core')
subdir('kernels')
subdir('plugins')

soversion = '0' # The ABI only grows, so this does not follow the version.
core_exports = meson.current_source_dir() / 'core/exports.map'
libndrt = shared_library('ndrt',
  link_whole: core_layers,
  link_args: [core_link_args, '-Wl,--version-script=' + core_exports],
  link_depends: core_exports,
  include_directories: public_includes, # for ndrt-uninstalled.pc
  dependencies: core_deps,
  soversion: soversion,
  install: true,
  # A wheel cannot hold the link from the SONAME to a longer name.
  kwargs: library_options + (is_wheel ? {} : {'version': meson.project_version()}))
ndrt_dep = declare_dependency(link_with: libndrt, include_directories: public_includes)

module_exports = meson.current_source_dir() / 'plugins/exports.map'
modules = {}
built_modules = []
foreach name, parts : module_parts
  modules += {name: shared_module('ndrt-' + name,
    name_prefix: '',
    dependencies: [parts, system_deps],
    link_args: ['-Wl,--version-script=' + module_exports, '-Wl,--no-undefined'],
    link_depends: module_exports,
    install: true,
    kwargs: library_options)}
  built_modules += modules[name]
endforeach

subdir('python')

if is_wheel
  subdir('tools')
  foreach name, parts : tool_parts
    executable(name, dependencies: [parts, ndrt_dep, system_deps], install: true,
      install_dir: package_dir / 'bin', install_rpath: '$ORIGIN/../lib')
  endforeach
  shared_library('ndblas', ndblas_sources, install_dir: library_dir, kwargs: ndblas_options)
  subdir_done()
endif

subdir('packaging')

# A parent project gets the tests and the tools only if it asks. The tests bring the tools.
cmocka_dep = dependency('cmocka', required: get_option('tests')
  .disable_auto_if(meson.is_subproject())
  .require(not get_option('tools').disabled(), error_message: 'the tests need the tools'))
if not cmocka_dep.found() and get_option('tools').disable_auto_if(meson.is_subproject()).disabled()
  subdir_done()
endif

# Relative, so that the installed tree may be moved.
tool_run_path = '$ORIGIN'
foreach folder : get_option('bindir').split('/')
  tool_run_path = tool_run_path / '..'
endforeach
tool_run_path = get_option('bindir').startswith('/') ? prefix / libdir : tool_run_path / libdir

subdir('tools')
tools = {}
foreach name, parts : tool_parts
  tools += {name: executable(name, dependencies: [parts, ndrt_dep, system_deps], install: true,
    install_rpath: tool_run_path)}
endforeach
subdir('tools/man')

libndblas = shared_library('ndblas', ndblas_sources, version: meson.project_version(),
  soversion: soversion, kwargs: ndblas_options)

if cmocka_dep.found()
  subdir('docs/examples')
  subdir('tests')
endif
