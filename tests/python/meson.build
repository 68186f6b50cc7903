# A file is one test, and tries each back end that is present. One fills the GPU, and so runs alone.
foreach file : run_command('sh', '-c', 'cd "$0" && ls test_*.py', meson.current_source_dir(),
    check: true).stdout().split()
  test('python/' + file.substring(5, -3), python, suite: 'python',
    args: [files('run.py', file), file == 'test_dask_cluster.py' ? ['-k', 'not cuda'] : []],
    env: python_test_env, depends: python_test_depends, priority: 1, timeout: 900,
    is_parallel: file != 'test_foreign_gpu.py')
endforeach

test('python/dask_cluster-cuda', python, suite: 'gpu',
  args: [files('run.py', 'test_dask_cluster.py'), '-k', 'cuda'],
  env: python_test_env, depends: python_test_depends, priority: 1, timeout: 900)
