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
endif

examples = {}
foreach name, deps : example_deps
  examples += {name: executable(name, name + '.c', dependencies: [ndrt_dep, deps])}
endforeach
