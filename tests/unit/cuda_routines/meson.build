test('cuda routine kernels, emulated', find_program('env'),
  args: ['python3', files('test_kernels.py')], suite: ['unit'] + not_under_asan + not_under_tsan,
  env: test_env, timeout: 300)
