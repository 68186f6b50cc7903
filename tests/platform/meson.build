test('toolchains', find_program('python3'), args: files('test_toolchains.py'),
  suite: ['platform'] + not_under_asan + not_under_tsan, env: test_env, timeout: 300)

if not cuda_found
  subdir_done()
endif

# A mock has the vendor's signatures and little use for them.
mock_args = ['-Wno-unused-parameter', cuda_include_args]
mock_driver = shared_library('cuda', 'mock_driver.c', 'mock_defaults.c', soversion: '1',
  c_args: [mock_args, '-fvisibility=default'],
  include_directories: public_includes,
  dependencies: cuda_vendor_dep.partial_dependency(includes: true))
library_module = shared_module('ndrt-library', 'library_module.c', name_prefix: '',
  c_args: mock_args, include_directories: public_includes, link_with: mock_driver)

test('mock-driver',
  executable('test_mock_driver', 'test_mock_driver.c',
    c_args: [mock_args, cuda_arch_defines,
      '-DMODULE_FOLDER="@0@"'.format(meson.current_build_dir()),
      '-DDRIVER_TYPES_HEADER="@0@"'.format(cuda_includedir / 'driver_types.h')],
    link_with: mock_driver, dependencies: [ndrt_dep, support_dep]),
  suite: 'platform', env: test_env, depends: [built_modules, library_module], timeout: 120)

test('kernel-cache',
  executable('test_kernel_cache', 'test_kernel_cache.c', c_args: [mock_args, cuda_arch_defines],
    link_with: mock_driver,
    dependencies: [ndrt_dep, support_dep, cuda_compiler_dep, cuda_source_dep]),
  suite: 'platform', env: test_env, depends: built_modules, timeout: 300)

test('neighbours',
  executable('test_neighbours', 'test_neighbours.c',
    dependencies: [ndrt_dep, cudart_dep, support_dep]),
  suite: ['platform', 'gpu'], env: test_env, depends: built_modules, timeout: 300)
