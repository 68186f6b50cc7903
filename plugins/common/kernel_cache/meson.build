embed = find_program('embed')

kernel_cache_dep = declare_dependency(
  link_with: static_library('nd_kernel_cache', 'disk_cache.c', dependencies: system_deps),
  include_directories: [public_includes, include_directories('.')], dependencies: system_deps)
