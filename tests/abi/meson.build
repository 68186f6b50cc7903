fake_modules_dir = meson.current_build_dir()
fake_modules = [shared_module('ndrt-plain', 'not_a_module.c', name_prefix: '')]
foreach name : ['toy', 'old', 'alien', 'future', 'gappy', 'streamless', 'graphless', 'sizeless',
  'impostor']
  fake_modules += shared_module('ndrt-' + name, 'fake_module.c', name_prefix: '',
    c_args: '-DMODULE_NAME="@0@"'.format(name), include_directories: public_includes)
endforeach
fake_modules += import('fs').copyfile('not_a_module.c', 'ndrt-text.so')
fake_modules += custom_target('ndrt-cut', input: fake_modules[1], output: 'ndrt-cut.so',
  command: ['dd', 'if=@INPUT@', 'of=@OUTPUT@', 'bs=2048', 'count=1', 'status=none'])

test('loader',
  executable('test_loader', 'test_loader.c', dependencies: [config_test_dep, core_internal_dep]),
  suite: 'abi', env: test_env, depends: [fake_modules, modules['cpu']])
test('declining',
  executable('test_declining', 'test_declining.c',
    c_args: '-DFAKE_MODULES="@0@"'.format(fake_modules_dir),
    dependencies: [config_test_dep, ndrt_dep]),
  suite: 'abi', env: test_env, depends: [fake_modules, built_modules])
test('sizes',
  executable('test_sizes', 'test_sizes.c',
    dependencies: [config_test_dep, ndrt_dep, common_dep]),
  suite: 'abi', env: test_env, depends: built_modules)

# In a folder of its own, since other tests list the fakes.
subdir('guest')
test_guest = executable('test_guest', 'test_guest.c', dependencies: [config_test_dep, ndrt_dep])
test('guest', test_guest, args: guest_dir, suite: 'abi', env: test_env,
  depends: [guest_modules, built_modules])

test('baseline', find_program('python3'), args: files('test_baseline.py'),
  suite: ['abi'] + not_under_asan + not_under_tsan, env: test_env,
  depends: [tools['ndprobe'], tools['ndrun'], tools['ndbench'], tools['ndsoak'], built_modules],
  timeout: 120)
