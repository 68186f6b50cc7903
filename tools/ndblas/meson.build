ndblas_includes = include_directories('.', '../../kernels/threads')
ndblas_policy = files('policy.c')
ndblas_sources = ndblas_policy + files('backup.c', 'copy.c', 'device.c', 'factors.c', 'geev.c',
  'hermitian.c', 'job.c', 'level3.c', 'process.c', 'qr.c', 'route.c', 'settings.c', 'steps.c', 'svd.c',
  'system.c', 'timings.c')
ndblas_sources += thread_pool_source
ndblas_sources += custom_target(output: 'entries.c', command: find_program('entries.py'),
  env: {'PYTHONDONTWRITEBYTECODE': '1'}, depend_files: 'routines.py', capture: true)

# It is never unloaded, as exit and fork call into it.
ndblas_options = {
  'include_directories': ndblas_includes,
  'link_args': '-Wl,-z,nodelete',
  'dependencies': [ndrt_dep, system_deps],
  'install': true,
  'install_rpath': '$ORIGIN',
}
