thread_pool_source = files('cgroup.c', 'cores.c', 'thread_pool.c')
thread_pool_dep = declare_dependency(
  link_with: static_library('nd_thread_pool', thread_pool_source, dependencies: system_deps),
  include_directories: include_directories('.'),
  dependencies: system_deps)
