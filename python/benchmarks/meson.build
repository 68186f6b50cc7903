executable('c_calls', 'c_calls.c', dependencies: [ndrt_dep, system_deps])
