ndblas_includes = include_directories('.', '../../kernels/threads')
ndblas_policy = files('policy.c')
ndblas_sources = ndblas_policy + files('backup.c', 'device.c', 'factors.c', 'job.c', 'level3.c', 'process.c',
  'route.c', 'settings.c', 'spectra.c', 'system.c', 'timings.c')
ndblas_sources += thread_pool_source
ndblas_sources += custom_target(output: 'entries.c', command: find_program('entries.py'),
  capture: true)
