# Stand-ins for libraries that the machine may not have. Each is OpenBLAS with one trait changed.
openblas_for_mocks = dependency('openblas', required: false)
if not openblas_for_mocks.found()
  subdir_done()
endif
host_mocks = []
foreach trait : ['serial', 'fallen_back', 'wide', 'hidden_result', 'no_cblas']
  host_mocks += shared_module('host_' + trait, 'mock.c',
    c_args: '-DMOCK_' + trait.to_upper(),
    link_args: '-Wl,--no-as-needed',
    dependencies: [openblas_for_mocks, system_deps])
endforeach

host_program = executable('host_library_program', 'program.c',
  dependencies: [ndrt_dep, support_dep])
foreach group : ['Builds', 'Kernels', 'Threads', 'Limits']
  test('host-library-' + group.to_lower(), find_program('python3'),
    args: [files('test_host_library.py'), host_program, group],
    suite: ['unit'] + (group == 'Limits' ? not_under_asan : []) + not_under_tsan,
    depends: [built_modules, host_mocks], timeout: 120)
endforeach
