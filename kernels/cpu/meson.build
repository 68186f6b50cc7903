sleef_dep = dependency('sleef')
cpu_kernel_includes = [public_includes, scalar_includes, include_directories('.', '../threads')]

# Neither errno nor the exception flags are results, and keeping them would stop vectorisation.
# Full debugging information would double the time that the thousands of small loops take to build.
loop_args = ['-fopenmp-simd', '-fno-math-errno', '-fno-trapping-math']
loop_args += get_option('debug') ? ['-g1'] : []

instruction_sets = {'baseline': ['-DND_ISA_IS_BASELINE']}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-mavx2', '-mtune=skylake'],
    'avx512': ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mprefer-vector-width=512'],
  }
endif

# gcc would fill a vector by a memcpy in smaller pieces, and the load after it would stall.
keep_loops = cc.get_supported_arguments('-fno-tree-loop-distribute-patterns')

loop_libraries = []
foreach isa, isa_args : instruction_sets
  loop_libraries += static_library('nd_loops_' + isa,
    'loops/copies.c', 'loops/folds.c', 'loops/maps.c', 'loops/math.c',
    c_args: [loop_args, keep_loops, isa_args, '-DND_ISA=' + isa],
    include_directories: cpu_kernel_includes,
    dependencies: sleef_dep)
endforeach

# At this level the compiler makes vectorised copies of strided loops, for when the stride is 1.
loop_libraries += static_library('nd_cpu_aggregate', 'aggregate.c',
  c_args: loop_args,
  override_options: get_option('optimization') == '2' ? ['optimization=3'] : [],
  include_directories: [cpu_kernel_includes, include_directories('../jobs')])

cpu_engine_dep = declare_dependency(
  link_with: static_library('nd_cpu_engine',
    'engine.c', 'frame.c', 'lines.c', 'map.c', 'program.c', 'reduce.c', 'refold.c', 'scan.c',
    'tile.c', 'loops/choose.c', 'loops/scans.c',
    link_with: loop_libraries,
    include_directories: cpu_kernel_includes,
    dependencies: system_deps),
  include_directories: [public_includes, include_directories('.')],
  dependencies: [sleef_dep, thread_pool_dep])
