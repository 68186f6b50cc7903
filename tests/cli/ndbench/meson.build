fall_back = shared_module('fall_back', 'fall_back.c', link_args: '-Wl,--no-as-needed',
  dependencies: [bench_cpu_deps[0], system_deps])

test('ndbench', find_program('python3'),
  args: [files('test_ndbench.py'), tools['ndbench'], fall_back],
  suite: ['cli'] + not_under_tsan, env: test_env + {'ND_TEST_SANITIZE': sanitizers},
  depends: built_modules, timeout: 300, priority: 1)

test('ndbench-grid-errors', executable('test_grid_errors', 'test_grid_errors.c',
    files('../../../tools/ndbench/cases/grid_errors.c', '../../../tools/ndbench/data.c'),
    include_directories: include_directories('../../../tools/ndbench'),
    dependencies: [cli_dep, ndrt_dep, support_dep]),
  suite: ['cli'] + not_under_tsan, env: test_env, depends: built_modules, timeout: 120)

test('performance-page', find_program('python3'),
  args: [files('test_performance.py'), tools['ndbench']],
  suite: ['cli'] + not_under_asan + not_under_tsan, env: test_env, depends: built_modules,
  timeout: 120)
