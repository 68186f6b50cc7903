# Through env, so that the python3 on PATH when the tests run is the one used.
env_program = find_program('env')
example = examples['solve']

ndrun_tests = {
  'files': ['test_files.py', 'cpu'],
  'formats': ['test_formats.py', 'cpu'],
  'calls': ['test_calls.py', 'cpu'],
  'npz': ['test_npz.py', 'cpu'],
  'host': ['test_host.py', 'cpu'],
}
foreach backend : ['cpu', 'sim', 'cuda']
  ndrun_tests += {'solve-' + backend: ['test_solve.py', backend]}
  ndrun_tests += {'factor-' + backend: ['test_factor.py', backend]}
endforeach

foreach name, call : ndrun_tests
  suites = ['cli'] + (call[1] == 'cuda' ? ['gpu'] : []) + not_under_tsan
  under_asan = name in ['files', 'formats', 'calls', 'npz', 'solve-sim', 'factor-sim']
  suites += under_asan ? [] : not_under_asan
  test('ndrun/' + name, env_program, args: ['python3', files(call[0]), call[1]], suite: suites,
    env: test_env + {'ND_TEST_EXAMPLE': example.full_path(),
      'ND_TEST_NPZ': zip_dep.found().to_string(),
      'ND_TEST_CSV': has_libcsv.to_string(),
      'ND_TEST_SANITIZE': get_option('b_sanitize')},
    depends: [built_modules, tools['ndrun'], example], timeout: 300)
endforeach
