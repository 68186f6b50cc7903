common_includes = [public_includes, include_directories('.')]
common_sources = files('device_list.c')
subdir('allocator')
subdir('contexts')
subdir('memory')
subdir('routines')

common_dep = declare_dependency(include_directories: common_includes, dependencies: thread_pool_dep,
  compile_args: small_call_args,
  link_with: static_library('nd_common', common_sources, c_args: small_call_args,
    include_directories: common_includes, dependencies: thread_pool_dep))
subdir('primitives')
