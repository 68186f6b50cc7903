# A sanitized build is kept quick to make: it has no AVX-512, rolls its loops, and optimises only the
# set that it would choose.
is_sanitized = get_option('b_sanitize') != 'none'

# Each instruction set's vector bytes and compiler arguments. The baseline is SSE2 or NEON.
simd_sets = {'baseline': [16, []]}
if host_machine.cpu_family() == 'x86_64'
  simd_sets += {'avx2': [32, [instruction_sets['avx2'], '-mfma']]}
  simd_sets += is_sanitized ? {} : {'avx512': [64, instruction_sets['avx512']]}
endif

# Each dtype's bytes in a real, and whether it is complex.
simd_dtypes = {'f32': [4, 0], 'f64': [8, 0], 'c64': [4, 1], 'c128': [8, 1]}

simd_args = ['-fno-math-errno', '-fno-trapping-math', '-DND_UNROLLS=' + (is_sanitized ? '0' : '1')]
simd_args += get_option('debug') ? ['-g1'] : []

simd_libraries = []
foreach isa, set : simd_sets
  # The loops are vectorised and unrolled as written, so a level above 2 only takes longer.
  level = get_option('optimization') == '3' ? ['optimization=2'] : []
  if is_sanitized and isa == 'baseline' and 'avx2' in simd_sets
    level = ['optimization=0']
  endif
  foreach dtype, form : simd_dtypes
    simd_libraries += static_library('nd_simd_@0@_@1@'.format(isa, dtype), 'linear.c', 'spectral.c',
      c_args: [simd_args, set[1], '-DND_ISA=' + isa, '-DND_DTYPE=' + dtype,
        '-DND_VECTOR_BYTES=@0@'.format(set[0]), '-DND_REAL_BYTES=@0@'.format(form[0]),
        '-DND_COMPLEX=@0@'.format(form[1])],
      override_options: level,
      include_directories: common_includes)
  endforeach
endforeach

cpu_fastsolve_dep = declare_dependency(
  link_with: static_library('nd_cpu_fastsolve', 'provider.c', link_with: simd_libraries,
    c_args: '-DND_SIMD_SETS=@0@'.format(simd_sets.keys().length()), dependencies: common_dep),
  include_directories: include_directories('.'), dependencies: common_dep)
