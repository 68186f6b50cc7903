example_env = test_env + {'ND_TEST_SANITIZE': sanitizers,
  'PYTHONPATH': meson.project_source_root() / 'tests/cli/ndrun'}

# MPI libraries are not clean under a sanitizer.
foreach topic : sanitizers == 'none' ? ['examples', 'manual', 'mpi'] : ['examples']
  foreach backend : ['cpu', 'sim', 'cuda']
    suites = ['examples'] + (backend == 'cuda' ? ['gpu'] : [])
    suites += backend == 'sim' ? [] : not_under_asan + not_under_tsan
    test(topic + '/' + backend, find_program('env'),
      args: ['python3', files('test_' + topic + '.py'), backend], suite: suites,
      env: example_env, depends: [built_modules, tools['ndprobe'], tools['ndrun']], timeout: 600)
  endforeach
endforeach

foreach backend : sanitizers == 'none' ? ['sim', 'cuda'] : []
  test('scalapack/' + backend, find_program('env'),
    args: ['python3', files('test_scalapack.py'), backend],
    suite: ['examples'] + (backend == 'cuda' ? ['gpu'] : []),
    env: example_env, depends: [built_modules, tools['ndprobe'], tools['ndrun'], libndblas], timeout: 600)
endforeach
