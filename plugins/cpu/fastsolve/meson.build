# Each instruction set's vector bytes and compiler arguments. The baseline is SSE2 or NEON.
simd_sets = {'baseline': [16, []]}
if host_machine.cpu_family() == 'x86_64'
  simd_sets += {
    'avx2': [32, [instruction_sets['avx2'], '-mfma']],
    'avx512': [64, instruction_sets['avx512']],
  }
endif

# Each dtype's bytes in a real, and whether it is complex.
simd_dtypes = {'f32': [4, 0], 'f64': [8, 0], 'c64': [4, 1], 'c128': [8, 1]}

# Sanitizers check the same accesses in rolled loops, and build those in a fraction of the time.
simd_args = ['-fno-math-errno', '-fno-trapping-math',
  '-DND_UNROLLS=@0@'.format(get_option('b_sanitize') == 'none' ? 1 : 0)]
simd_args += get_option('debug') ? ['-g1'] : []

simd_libraries = []
foreach isa, set : simd_sets
  foreach dtype, form : simd_dtypes
    simd_libraries += static_library('nd_simd_@0@_@1@'.format(isa, dtype), 'linear.c', 'spectral.c',
      c_args: [simd_args, set[1], '-DND_ISA=' + isa, '-DND_DTYPE=' + dtype,
        '-DND_VECTOR_BYTES=@0@'.format(set[0]), '-DND_REAL_BYTES=@0@'.format(form[0]),
        '-DND_COMPLEX=@0@'.format(form[1])],
      # The loops are vectorised and unrolled as written, so a higher level only takes longer.
      override_options: get_option('optimization') == '3' ? ['optimization=2'] : [],
      include_directories: common_includes)
  endforeach
endforeach

cpu_fastsolve_dep = declare_dependency(sources: files('provider.c'), link_with: simd_libraries,
  include_directories: include_directories('.'), dependencies: common_dep)
