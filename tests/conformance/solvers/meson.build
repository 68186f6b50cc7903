# Many groups, because each compiles its own element-wise programs on a GPU and they run in parallel.
conformance_groups += {
  'linalg_systems': files('systems.c', 'outcome.c'),
  'linalg_lu': files('lu.c'),
  'linalg_det': [],
  'linalg_qr': files('orthogonal.c'),
  'linalg_eigh': [],
  'linalg_svd': files('svd.c'),
  'linalg_least_squares': files('least_squares.c'),
  'linalg_norms': files('norms.c'),
  'linalg_cond': [],
  'linalg_contract': files('contract.c'),
  'linalg_real_data': files('real_data.c'),
  'linalg_whole': files('whole.c'),
  'solve_extremes': files('extremes.c'),
  'linalg_long_fits': files('long_fits.c'),
  'linalg_failures': files('failures.c'),
  'linalg_into': files('into.c'),
  'linalg_signs': files('signs.c'),
  'linalg_matrix_functions': files('matrix_functions.c'),
  'linalg_nested': files('nested.c'),
}

built_modules += shared_module('ndrt-marking', 'marking_module.c',
  name_prefix: '', include_directories: public_includes)
built_modules += shared_module('ndrt-nesting', 'nesting_module.c',
  name_prefix: '', include_directories: public_includes)
conformance_deps += declare_dependency(
  compile_args: '-DMARKING_DIRECTORY="@0@"'.format(meson.current_build_dir()))
