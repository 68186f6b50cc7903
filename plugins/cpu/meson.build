cpu_kernels_dep = declare_dependency(
  link_with: static_library('nd_cpu_kernels', 'cpu_kernels.c',
    include_directories: scalar_includes,
    dependencies: [common_dep, cpu_engine_dep]),
  include_directories: include_directories('.'),
  dependencies: cpu_engine_dep)

subdir('routines')
subdir('primitives')
subdir('fastsolve')

cpu_device_dep = declare_dependency(
  link_with: static_library('nd_cpu_device', 'cpu_device.c',
    dependencies: common_dep),
  include_directories: include_directories('.'),
  dependencies: common_dep)

module_parts += {'cpu': [declare_dependency(sources: files('module.c')),
  cpu_device_dep, cpu_kernels_dep, cpu_routines_dep, cpu_primitives_dep, cpu_fastsolve_dep]}
