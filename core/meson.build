# A layer sees its own headers and those of the layers below it, and no others.
core_deps = [system_deps, dependency('inih')]
core_layers = []
core_includes = [public_includes]
# A small operation is mostly calls and short struct copies, for which string instructions are slow.
small_call_args = cc.get_supported_arguments('-fno-plt', '-fno-semantic-interposition',
  '-mstringop-strategy=libcall')
core_args = ['-DND_VERSION="@0@"'.format(meson.project_version()), small_call_args]
core_link_args = []
if cc.get_id() == 'gcc' and get_option('optimization') in ['2', '3']
  core_args += '-flto=auto'
  core_link_args += '-flto=auto'
endif

foreach layer : ['base', 'config', 'loader', 'buffer', 'array', 'queue', 'ops', 'aggregate',
  'interop', 'dispatch', 'primitives', 'io', 'runtime']
  core_includes += include_directories(layer)
  subdir(layer)
  if layer_sources.length() > 0
    core_layers += static_library('nd_' + layer, layer_sources,
      c_args: core_args,
      include_directories: core_includes,
      implicit_include_directories: false,
      dependencies: core_deps)
  endif
endforeach

# For unit tests of what the library does not export.
core_internal_dep = declare_dependency(
  link_with: core_layers, link_args: core_link_args, include_directories: core_includes,
  dependencies: core_deps)
