# These try what is installed as a user's own build would, which a sanitizer's library would not link
# into. Two of them are whole builds, so they start first.
tool_programs = []
foreach name, tool : tools
  tool_programs += tool
endforeach

install_tests = {'tree': 0, 'dist': 2, 'wrap': 2}
foreach name, priority : install_tests
  test('install/' + name, find_program('python3'),
    args: [files('test_@0@.py'.format(name)), find_program('meson').full_path()],
    suite: ['install'] + (name == 'tree' ? [] : ['long']) + not_under_asan + not_under_tsan,
    env: test_env + {'ND_TEST_VERSION': meson.project_version()},
    depends: name == 'tree' ? [tool_programs, man_pages, built_modules, libndblas] : [],
    priority: priority, timeout: 1800)
endforeach
