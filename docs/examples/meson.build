# name: what NAME.c needs beside ndrt
example_deps = {
  'cg': [],
  'kalman': [],
  'kmeans': [],
  'pca': [],
  'service': dependency('threads'),
  'solve': [],
}
mpi_dep = dependency('mpi', language: 'c', required: false, include_type: 'system')
if mpi_dep.found()
  example_deps += {'mpi_lstsq': mpi_dep}
  scalapack_dep = dependency('scalapack-openmpi', 'scalapack', required: false, include_type: 'system')
  if scalapack_dep.found()
    example_deps += {'scalapack': [mpi_dep, scalapack_dep]}
  endif
endif

examples = {}
foreach name, deps : example_deps
  examples += {name: executable(name, name + '.c', dependencies: [ndrt_dep, deps])}
endforeach
