# Each folder adds {group: source files}; a group's name is the one given to CONFORMANCE_GROUP.
conformance_groups = {}
conformance_deps = []
subdir('core')
subdir('flow')
subdir('memory')
subdir('contexts')
subdir('linalg')
subdir('lapack')
subdir('blas')
subdir('products')
subdir('tall')
subdir('solvers')
subdir('batched')
subdir('spectral')
subdir('eig')
subdir('householder')
subdir('factor')
subdir('sort')
subdir('fft')
subdir('select')
subdir('files')
subdir('engine')
subdir('aggregates')

conformance_sources = files('main.c', 'values.c')
foreach group, sources : conformance_groups
  conformance_sources += sources
endforeach
conformance = executable('conformance', conformance_sources,
  dependencies: [ndrt_dep, support_dep, conformance_deps])

conformance_inis = {
  'cpu': files('../../config/cpu.ini'),
  'cpu-avx2': files('ini/cpu-avx2.ini'),
  'cpu-baseline': files('ini/cpu-baseline.ini'),
  'sim': files('ini/sim.ini'),
  'sim-direct': files('ini/sim-direct.ini'),
  'sim-zero-copy': files('ini/sim-zero-copy.ini'),
  'sim-fastsolve': files('ini/sim-fastsolve.ini'),
  'cuda': files('../../config/cuda.ini'),
  'cuda-direct': files('ini/cuda-direct.ini'),
  'cuda-zero-copy': files('ini/cuda-zero-copy.ini'),
  'cuda-cusolver': files('ini/cuda-cusolver.ini'),
}

# Groups go by the first word of their name. These check numbers, whatever the allocator, pool and
# placement. ASan runs them on cpu, and on sim-direct, where it sees the bounds of each array.
numeric_topics = ['fft', 'accuracy', 'sort', 'aggregate', 'aggregates', 'batched', 'blas', 'chains', 'costs', 'finite',
  'fusion', 'lapack', 'large', 'linalg', 'load', 'matmul', 'products', 'programs', 'random', 'range', 'save', 'shapes',
  'select', 'simd', 'solve', 'tall']
# Of those, TSan runs the ones that start threads or spread a call over the workers.
threaded_groups = ['fft', 'accuracy', 'sort', 'aggregate_rules', 'blas_threads', 'fusion', 'lapack_threads',
  'lapack_panels', 'matmul', 'shapes', 'simd_products']
# Only the linear algebra can tell whether fastsolve is listed.
fastsolve_topics = ['batched', 'blas', 'lapack', 'linalg', 'matmul', 'products', 'solve', 'tall']
# Most of an emulated test's time goes into compiling its kernels, and twice as much under ASan.
emulated_asan_groups = ['batched_cholesky', 'batched_lu', 'batched_qr', 'batched_solve', 'products',
  'products_split']
# These run again on the CPU's narrower instruction sets.
simd_topics = ['batched', 'simd']

foreach name, ini : conformance_inis
  if name.startswith('cuda') and not cuda_found
    test(name, conformance, args: ini, suite: ['conformance', name], env: test_env) # one skip
    continue
  endif
  foreach group : conformance_groups.keys()
    topic = group.split('_')[0]
    if name in ['cuda-cusolver', 'sim-fastsolve'] and topic not in fastsolve_topics
      continue
    endif
    if name.startswith('cpu-') and topic not in simd_topics
      continue
    endif
    if topic == 'simd' and not name.startswith('cpu')
      continue
    endif
    suites = ['conformance', name]
    if topic in numeric_topics
      emulated = name == 'sim-fastsolve' and group in emulated_asan_groups
      suites += name in ['cpu', 'sim-direct'] or emulated ? [] : not_under_asan
      is_long = name == 'sim-direct' or (name == 'sim-fastsolve' and topic in ['lapack', 'linalg'])
      suites += is_long and sanitizers == 'none' ? ['long'] : []
      suites += name in ['cpu', 'sim'] and group in threaded_groups ? [] : not_under_tsan
    endif
    test(name + '/' + group, conformance, args: [ini, group], suite: suites,
      env: test_env, depends: built_modules, timeout: 300)
  endforeach
endforeach

test('third-party modules', find_program('python3'),
  args: [files('../abi/test_modules.py'), conformance, test_guest],
  suite: ['abi'] + not_under_asan + not_under_tsan, env: test_env,
  depends: [tools['ndrun'], built_modules], timeout: 300)
