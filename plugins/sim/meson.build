sim_includes = include_directories('.', 'emulator')

# No sanitizer can follow its switches of stack. The kernels that it runs do get AddressSanitizer.
sim_lanes = static_library('nd_sim_lanes', 'emulator/lanes.c',
  c_args: ['-fno-sanitize=all', '-O2'])
sim_emulation_headers = custom_target('sim_emulation_headers',
  input: files('emulator/cuda_on_host.cuh', 'emulator/lane_calls.h'),
  output: 'emulation_headers.c', capture: true,
  command: [embed, 'nd_emulation_headers', '@INPUT@'])

# The device alone, which unit tests drive without the core.
sim_device_dep = declare_dependency(
  link_with: static_library('nd_sim_device',
    'checker.c', 'device.c', 'footprint.c', 'machine.c', 'regions.c', 'streams.c', 'submit.c',
    'emulator/emulator.c', 'emulator/host_compiler.c', sim_emulation_headers,
    include_directories: sim_includes, link_with: sim_lanes,
    dependencies: [common_dep, kernel_cache_dep]),
  include_directories: sim_includes,
  dependencies: common_dep)

module_parts += {'sim': [declare_dependency(sources: files('compute.c', 'module.c')),
  sim_device_dep, cpu_kernels_dep, cpu_routines_dep]}
