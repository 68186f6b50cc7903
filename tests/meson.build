support_dep = declare_dependency(
  link_with: static_library('nd_test_support', 'support/harness.c',
    include_directories: public_includes, dependencies: cmocka_dep),
  include_directories: [public_includes, include_directories('support')],
  dependencies: [cmocka_dep, system_deps])

test_env = {
  'ND_TEST_DATA': meson.project_source_root() / get_option('test_data'),
  'ND_TEST_SOURCE': meson.project_source_root(),
  'ND_TEST_BUILD': meson.project_build_root(),
}

# A sanitizer slows a test several times over. One that would show it little that others do not
# adds not_under_asan or not_under_tsan to its suites; `meson test --setup everything` still runs it.
sanitizers = get_option('b_sanitize')
not_under_asan = sanitizers.contains('address') ? ['extra'] : []
not_under_tsan = sanitizers.contains('thread') ? ['extra'] : []
if not_under_asan + not_under_tsan != []
  add_test_setup('everything')
  add_test_setup('chosen', is_default: true, exclude_suites: 'extra')
endif

test('buffer layers', find_program('python3'), suite: 'unit',
  args: [files('test_layers.py'), meson.project_source_root() / 'core/buffer', buffer_units])

# Python cannot load a library that was built with a sanitizer.
tests_python = python.found() and sanitizers == 'none'
if tests_python
  python_test_env = test_env + {'PYTHONPATH': meson.project_build_root() / 'python'}
  python_test_depends = [python_package, libndrt, built_modules]
  subdir('numpy')
  subdir('python')
endif

subdir('unit')
subdir('abi')
subdir('ordering')
subdir('conformance')
subdir('trace')
subdir('cli')
subdir('interop')
subdir('platform')
subdir('install')
subdir('fuzz')
subdir('ndblas')
