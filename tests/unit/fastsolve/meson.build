test('fastsolve-routes',
  executable('test_fastsolve_routes', 'test_routes.c',
    dependencies: [support_dep, fastsolve_routes_dep]),
  suite: 'unit', env: test_env)

test('fastsolve-emulation',
  executable('test_fastsolve_emulation', 'test_emulation.c', '../common/rig.c',
    dependencies: [support_dep, sim_device_dep, fastsolve_kernel_list_dep]),
  suite: 'unit', env: test_env, timeout: 120)

if cuda_found
  test_architectures = executable('test_fastsolve_architectures', 'test_architectures.c',
    '../cuda/services.c', dependencies: [support_dep, cuda_compiler_dep, fastsolve_kernel_list_dep])
  foreach architecture : ['75', '80', '89', '90', '120']
    test('fastsolve-sm_' + architecture, test_architectures, args: architecture,
      suite: ['unit'] + (architecture in ['75', '90'] ? [] : ['long']), env: test_env, timeout: 600)
  endforeach
endif
