# run.sh makes the build that links libFuzzer. Any other replays the seeds.
has_libfuzzer = '-fsanitize=fuzzer-no-link' in get_option('c_args')
fuzz_support = static_library('nd_fuzz', 'arrays.c', 'fuzz.c', has_libfuzzer ? [] : 'replay.c',
  dependencies: core_internal_dep.partial_dependency(includes: true, compile_args: true))

foreach name : ['ini', 'npy', 'mtx'] + (has_libcsv ? ['csv'] : [])
  target = executable('fuzz_' + name, name + '.c',
    link_with: fuzz_support,
    link_args: has_libfuzzer ? ['-fsanitize=fuzzer'] : [],
    dependencies: core_internal_dep)
  test('fuzz/' + name, find_program('seeds.sh'), args: [name, target],
    suite: ['fuzz'] + not_under_tsan, depends: modules['cpu'],
    env: test_env + {'ND_RUNTIME_PLUGIN_PATH': meson.project_build_root()})
endforeach
