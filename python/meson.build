python = import('python').find_installation('python3', required: get_option('python'), pure: false)
if not python.found()
  subdir_done()
endif
python_dep = python.dependency(version: '>=3.11', include_type: 'system')

binding_sources = files(
  'src/arguments.c',
  'src/array.c',
  'src/call.c',
  'src/device.c',
  'src/dlpack.c',
  'src/dtype.c',
  'src/errors.c',
  'src/foreign.c',
  'src/indexing.c',
  'src/interrupt.c',
  'src/keeper.c',
  'src/memory.c',
  'src/module.c',
  'src/operands.c',
  'src/operators.c',
  'src/queries.c',
  'src/recording.c',
  'src/reports.c',
  'src/runtime.c',
  'src/torch_calls.c',
  'src/torch_scope.c',
  'src/transfers.c',
)

python_sources = files(
  'ndrt/__init__.py',
  'ndrt/_array.py',
  'ndrt/_constants.py',
  'ndrt/_control.py',
  'ndrt/_conversion.py',
  'ndrt/_core.pyi',
  'ndrt/_creation.py',
  'ndrt/_dlpack.py',
  'ndrt/_dtypes.py',
  'ndrt/_elementwise.py',
  'ndrt/_errors.py',
  'ndrt/_families.py',
  'ndrt/_foreign.py',
  'ndrt/_indexing.py',
  'ndrt/_inspection.py',
  'ndrt/_installation.py',
  'ndrt/_libraries.py',
  'ndrt/_manipulation.py',
  'ndrt/_numpy.py',
  'ndrt/_numpy_dispatch.py',
  'ndrt/_numpy_functions.py',
  'ndrt/_pickling.py',
  'ndrt/_products.py',
  'ndrt/_runtime.py',
  'ndrt/_selection.py',
  'ndrt/_sharing.py',
  'ndrt/_statistics.py',
  'ndrt/blas.py',
  'ndrt/dask.py',
  'ndrt/fft.py',
  'ndrt/linalg.py',
  'ndrt/py.typed',
  'ndrt/random.py',
)

python_torch_sources = files(
  'ndrt/torch/__init__.py',
  'ndrt/torch/_dispatch.py',
  'ndrt/torch/_kernels.py',
  'ndrt/torch/_ranges.py',
  'ndrt/torch/_solver.py',
  'ndrt/torch/_switch.py',
)

binding_table = custom_target('binding_table',
  input: ['make_table.py', 'ndrt/_core.pyi'],
  output: 'table.c',
  command: [python, '@INPUT@', meson.project_source_root() / 'core/include/nd', '@OUTPUT@'])

subdir('ndrt')
subdir('benchmarks')
