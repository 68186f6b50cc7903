system_blas = dependency('openblas', required: false, include_type: 'system')
# The contract's oracle needs dlmopen, which musl lacks.
if not system_blas.found() or not cc.has_header_symbol('dlfcn.h', 'LM_ID_NEWLM', args: '-D_GNU_SOURCE')
  subdir_done()
endif

# Kept, though the contract's calls are all made through dlsym.
keep_system_blas = declare_dependency(link_args: ['-Wl,--no-as-needed', '-lopenblas'],
  dependencies: system_blas)
ndblas_programs = [libndblas, built_modules, tools['ndprobe'], tools['ndbench'],
  executable('contract', 'algebra.c', 'arguments.c', 'eigen.c', 'factors.c', 'level3.c', 'matrix.c',
    'solvers.c', 'trial.c', dependencies: [support_dep, keep_system_blas], export_dynamic: true),
  executable('client', 'client.c', dependencies: [support_dep, system_blas]),
  executable('linked_client', 'client.c', link_with: libndblas,
    dependencies: [support_dep, keep_system_blas]),
  shared_module('wrong', 'wrong.c', dependencies: system_deps)]

# name: [script, backend, arguments]
ndblas_tests = {
  'contract-sim': ['contract', 'sim', []],
  'contract-cuda': ['contract', 'cuda', []],
}
# A program built without a sanitizer cannot load a library built with one.
if get_option('b_sanitize') == 'none'
  ndblas_tests += {
    'programs-sim': ['programs', 'sim', []],
    'programs-cuda': ['programs', 'cuda', []],
    'bench': ['bench', 'sim', []],
    'netlib-judges': ['netlib', 'sim', ['-k', 'is_caught']],
    'netlib-level3-sim': ['netlib', 'sim', ['-k', 'blas_', '--whole']],
    'netlib-linear-sim': ['netlib', 'sim', ['-k', 'test_linear_']],
    'netlib-eigen-sim': ['netlib', 'sim', ['-k', 'test_eigen_', '--whole']],
    'netlib-svd-sim': ['netlib', 'sim', ['-k', 'test_svd_']],
    'netlib-drivers-sim': ['netlib', 'sim', ['-k', 'fitting', '-k', 'generalized', '-k', 'nonsymmetric']],
    'netlib-drivers-cuda': ['netlib', 'cuda', ['-k', 'fitting_d', '-k', 'generalized_d', '-k', 'nonsymmetric_d']],
    'netlib-lowered-linear-sim': ['netlib', 'sim', ['-k', 'lowered-linear_d']],
    'netlib-lowered-linear-cuda': ['netlib', 'cuda', ['-k', 'lowered-linear']],
    'netlib-lowered-spectra-sim': ['netlib', 'sim', ['-k', 'lowered-eigen_c', '-k', 'lowered-svd_d']],
    'netlib-lowered-spectra-cuda': ['netlib', 'cuda', ['-k', 'lowered-eigen', '-k', 'lowered-svd']],
    'netlib-level3-cuda': ['netlib', 'cuda', ['-k', 'blas_']],
    'netlib-lapack-cuda': ['netlib', 'cuda', ['-k', 'test_linear_d', '-k', 'test_eigen_d', '-k', 'test_svd_d']],
  }
endif

# Processes that share a GPU take turns at it, so running them side by side gains nothing.
foreach name, row : ndblas_tests
  test('ndblas/' + name, find_program('python3'),
    args: [files('test_' + row[0] + '.py'), row[1], row[2]],
    suite: ['ndblas', row[1] == 'cuda' ? 'gpu' : row[1]], env: test_env,
    is_parallel: row[1] != 'cuda' or not cuda_found, depends: ndblas_programs, timeout: 300)
endforeach

if tests_python
  foreach backend, arguments : {'sim': [], 'cuda': ['Wheels']}
    test('ndblas/wheels-' + backend, python, args: [files('test_wheels.py'), backend, arguments],
      suite: ['ndblas', backend == 'cuda' ? 'gpu' : backend], env: python_test_env,
      is_parallel: backend != 'cuda' or not cuda_found,
      depends: [python_test_depends, ndblas_programs], timeout: 300)
  endforeach
endif
