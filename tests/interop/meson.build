interop_harness = files('../conformance/main.c', '../conformance/values.c')
interop = executable('interop', 'coherence.c', 'exposure.c', 'layouts.c', 'lender.c',
  'interrupt.c', 'lifetime.c', 'many.c', 'stream_scope.c', interop_harness,
  include_directories: include_directories('../conformance'),
  dependencies: [ndrt_dep, support_dep])

foreach name : ['cpu', 'sim', 'sim-zero-copy', 'cuda', 'cuda-zero-copy']
  test('interop/' + name, interop, args: conformance_inis[name],
    suite: ['interop', name.startswith('cuda') ? 'gpu' : name], env: test_env,
    depends: built_modules, timeout: 300)
endforeach

test('interop/interval-tree',
  executable('test_interval_tree', 'test_interval_tree.c',
    dependencies: [core_internal_dep, support_dep]),
  suite: 'interop')

if tests_python
  foreach topic, names : {
    'numpy': ['cpu', 'sim', 'sim-zero-copy', 'cuda'],
    'c_dlpack': ['cpu', 'sim', 'sim-zero-copy', 'cuda'],
    'sim_order': ['sim'],
    'result_lists': ['cpu'],
    'stale_handles': ['cpu'],
    'peers': ['cpu', 'cuda', 'cuda-zero-copy'],
    'peer_order': ['cuda'],
  }
    foreach name : names
      test('interop/' + topic + '-' + name, python,
        args: [files('test_' + topic + '.py'), conformance_inis[name]],
        suite: ['interop', name.startswith('cuda') ? 'gpu' : name],
        env: python_test_env,
        is_parallel: topic != 'peer_order', depends: python_test_depends, timeout: 300)
    endforeach
  endforeach
endif

if cuda_found
  interop_cuda_deps = [ndrt_dep, cudart_dep, declare_dependency(link_args: '-lcublas')]
  bracket_test = executable('bracket', 'bracket.c', interop_harness,
    custom_target('bracket_kernels', input: 'bracket_kernels.cu', output: 'bracket_kernels.o',
      depfile: 'bracket_kernels.d', command: nvcc_command),
    include_directories: include_directories('../conformance'),
    dependencies: [interop_cuda_deps, support_dep])
  own_kernel = executable('own_kernel',
    custom_target('own_kernel_object', input: '../../docs/examples/own_kernel.cu',
      output: 'own_kernel.o', depfile: 'own_kernel.d', command: nvcc_command),
    link_language: 'c', dependencies: interop_cuda_deps)
  test('interop/bracket', bracket_test, args: conformance_inis['cuda'], suite: ['interop', 'gpu'],
    env: test_env + {'ND_TEST_EXAMPLE': own_kernel.full_path()},
    depends: [own_kernel, built_modules], is_parallel: false, timeout: 300)
endif
