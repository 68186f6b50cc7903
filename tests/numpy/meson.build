# Python cannot load a library that was built with a sanitizer.
if get_option('b_sanitize') == 'none'
  foreach topic : ['fft', 'elementwise', 'reductions', 'arrays', 'products', 'matrix_functions',
      'printing', 'selection', 'sorting', 'spatial', 'standard', 'tensors']
    foreach backend : ['cpu', 'sim', 'cuda']
      test('numpy/' + topic + '-' + backend, find_program('env'),
        args: ['python3', files('test_' + topic + '.py'), backend], suite: ['numpy', backend],
        env: test_env, depends: [libndrt, built_modules], timeout: 300)
    endforeach
  endforeach
  foreach backend : ['cpu', 'sim-fastsolve', 'cuda']
    test('numpy/eig-' + backend, find_program('env'),
      args: ['python3', files('test_eig.py'), backend] + (backend.startswith('sim') ? ['General'] : []),
      suite: ['numpy', backend],
      env: test_env, depends: [libndrt, built_modules], timeout: 300)
    test('numpy/spectral_steps-' + backend, find_program('env'),
      args: ['python3', files('test_spectral_steps.py'), backend], suite: ['numpy', backend],
      env: test_env, depends: [libndrt, built_modules], timeout: 300)
  endforeach
endif
