if not cuda_found
  subdir_done()
endif

cuda_test_deps = [support_dep, cuda_device_dep, cuda_kernels_dep, cpu_kernels_dep]
cuda_test_support = static_library('nd_cuda_test_support',
  'gpu.c', 'scenario_table.c', 'scenarios.c', 'services.c',
  include_directories: scalar_includes, dependencies: cuda_test_deps)

foreach name, suites : {'compile': [], 'disk_cache': [], 'device': ['gpu'], 'kernels': ['gpu'],
    'interpreter': ['gpu']}
  test('cuda-' + name,
    executable('test_cuda_' + name, 'test_' + name + '.c',
      c_args: '-DNVRTC_SONAME="libnvrtc.so.@0@"'.format(cuda_major),
      link_with: cuda_test_support, dependencies: cuda_test_deps),
    suite: ['unit'] + suites, env: test_env, timeout: 300)
endforeach
