jansson_dep = dependency('jansson')
bench_sources = files('main.c', 'data.c', 'measure.c', 'report.c', 'run.c')
bench_deps = [cli_dep, jansson_dep]

if cuda_found
  bench_sources += files('gpu.c', 'cases/gemm.c', 'cases/solve.c', 'cases/alloc.c',
    'cases/transfer.c', 'cases/factor.c', 'cases/qr_many.c')
  bench_sources += [files('cases/replay.c', 'cases/replay_products.c'),
    custom_target('ndbench_kernels',
    input: 'kernels.cu', output: 'kernels.o', depfile: 'kernels.d', command: nvcc_command)]
  bench_sources += files('cases/aggregate.c')
  bench_sources += files('cases/batched.c', 'cases/batched_vendor.c')
  bench_sources += files('cases/tall.c')
  bench_deps += [cudart_dep,
    declare_dependency(compile_args: '-DBENCH_CUDA', link_args: ['-lcublas', '-lcusolver'])]
endif
bench_sources += files('cases/workloads.c', 'cases/workloads_calls.c', 'cases/trace.c',
  'cases/streaming.c', 'cases/cpu_threads.c')
bench_sources += files('cases/grid.c', 'cases/grid_errors.c')

# OpenBLAS comes first and stays linked, so that it is the LAPACK under LAPACKE.
bench_cpu_deps = [dependency('openblas', required: false, include_type: 'system'),
  dependency('lapacke', required: false, include_type: 'system')]
if bench_cpu_deps[0].found() and bench_cpu_deps[1].found()
  bench_sources += files('cases/cpu_linalg.c', 'cases/dropin.c', 'guest.c', 'guest_work.c',
    'first_calls.c')
  bench_sources += files('openblas.c', 'cases/cpu_batched.c', 'cases/cpu_single.c')
  bench_sources += cuda_found ? files('cases/first_call.c') : []
  bench_deps += [bench_cpu_deps, declare_dependency(compile_args: '-DBENCH_OPENBLAS')]
  if cuda_found and fs.exists(cuda_libdir / 'libnvblas.so')
    bench_deps += declare_dependency(
      compile_args: '-DBENCH_NVBLAS="@0@"'.format(cuda_libdir / 'libnvblas.so'))
  endif
endif

tool_parts += {'ndbench': [declare_dependency(sources: bench_sources,
  include_directories: include_directories('.')), bench_deps]}
