numpy_tests = {'spectral_steps': ['cpu', 'sim-fastsolve', 'cuda'], 'eig': ['cpu', 'sim-fastsolve', 'cuda']}
foreach topic : ['fft', 'elementwise', 'reductions', 'arrays', 'products', 'matrix_functions',
    'printing', 'selection', 'sorting', 'spatial', 'standard', 'tensors']
  numpy_tests += {topic: ['cpu', 'sim', 'cuda']}
endforeach

foreach topic, backends : numpy_tests
  foreach backend : backends
    only = topic == 'eig' and backend.startswith('sim') ? ['General'] : []
    test('numpy/' + topic + '-' + backend, python,
      args: [files('test_' + topic + '.py'), backend, only], suite: ['numpy', backend],
      env: python_test_env, depends: python_test_depends, timeout: 300)
  endforeach
endforeach
