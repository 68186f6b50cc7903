# What other builds find ndrt by, and the files that are installed as they are.
prefix = get_option('prefix')
libdir = get_option('libdir')

# With a run path, a host starts without LD_LIBRARY_PATH. The loader searches /usr by itself.
import('pkgconfig').generate(libndrt,
  description: 'N-dimensional arrays and dense linear algebra on a CPU or GPU',
  libraries: prefix == '/usr' ? [] : ['-Wl,-rpath,${moduledir}'],
  variables: {'moduledir': '${libdir}'},
  uninstalled_variables: {'moduledir': '${prefix}'})

# These are templates because Meson's own writers would need CMake at build time.
foreach name : ['ndrtConfig.cmake', 'ndrtConfigVersion.cmake']
  configure_file(input: name + '.in', output: name,
    configuration: {
      'VERSION': meson.project_version(),
      'SOVERSION': soversion,
      'POINTER_SIZE': cc.sizeof('void *'),
      'LIBDIR': prefix / libdir,
      'INCLUDEDIR': prefix / get_option('includedir'),
    },
    install_dir: libdir / 'cmake/ndrt', install_tag: 'devel')
endforeach

# Linking needs no module, so without this a parent's `meson test` would find none built.
modules_built = custom_target(output: 'modules-built', depends: built_modules,
  command: ['touch', '@OUTPUT@'])
meson.override_dependency('ndrt', declare_dependency(dependencies: ndrt_dep,
  sources: modules_built, variables: {'moduledir': prefix / libdir}))

install_subdir('../core/include/nd', install_dir: get_option('includedir'), install_tag: 'devel')
install_subdir('../config', install_dir: get_option('datadir') / 'ndrt', install_tag: 'doc')
if not meson.is_subproject()
  # The manual keeps the layout of the repository, so that its links still lead somewhere.
  manual_dir = get_option('datadir') / 'doc/ndrt'
  install_data('../README.md', '../CHANGELOG.md', '../CONTRIBUTING.md', '../LICENSE',
    install_dir: manual_dir, install_tag: 'doc')
  install_subdir('../config', install_dir: manual_dir, install_tag: 'doc')
  install_subdir('../docs', exclude_directories: 'site',
    exclude_files: ['examples/.clang-format', 'examples/meson.build'],
    install_dir: manual_dir, install_tag: 'doc')
endif
