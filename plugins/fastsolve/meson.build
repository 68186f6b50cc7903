fastsolve_headers = custom_target('fastsolve_headers',
  input: files(
    'eig/balancing.cuh',
    'eig/eig.cuh',
    'eig/schur.cuh',
    'eig/team.cuh',
    'factor/panel_cholesky.cuh',
    'factor/panel_flags.h',
    'factor/panel_lu.cuh',
    'factor/panel_solve.cuh',
    'factor/panels.cuh',
    'kernels/cholesky.cuh',
    'kernels/column_tile.cuh',
    'kernels/copy_columns.cuh',
    'kernels/determinant.cuh',
    'kernels/device.cuh',
    'kernels/eigh.cuh',
    'kernels/householder.cuh',
    'kernels/householder_steps.h',
    'kernels/jacobi.cuh',
    'kernels/lane_group.cuh',
    'kernels/least_squares.cuh',
    'kernels/lines.cuh',
    'kernels/lu.cuh',
    'kernels/parameters.h',
    'kernels/phases.cuh',
    'kernels/product.cuh',
    'kernels/product_factors.cuh',
    'kernels/product_packed.cuh',
    'kernels/product_parameters.h',
    'kernels/qr.cuh',
    'kernels/real.cuh',
    'kernels/scalar.cuh',
    'kernels/scaled_columns.cuh',
    'kernels/settle_fit.cuh',
    'kernels/substitution.cuh',
    'kernels/staging.cuh',
    'kernels/svd.cuh',
    'kernels/tall_steps.cuh',
    'kernels/triangle_fit.cuh',
    'kernels/vectors.cuh',
    'spectral/back_transform.cuh',
    'spectral/merge.cuh',
    'spectral/merge_tree.cuh',
    'spectral/packets.cuh',
    'spectral/reduction.cuh',
    'spectral/reduction_room.cuh',
    'spectral/secular.cuh',
    'spectral/stages.h',
    'spectral/strips.cuh',
    'spectral/triangle.cuh',
  ),
  output: 'headers.c', capture: true, command: [embed, 'nd_fastsolve_headers', '@INPUT@'])

# The kernels' names and sources, for whatever compiles them.
fastsolve_kernel_list_dep = declare_dependency(
  link_with: static_library('nd_fastsolve_kernels', 'kernel_table.c', fastsolve_headers,
    'spectral/forms.c',
    'householder/tiles.c',
    dependencies: [common_dep, kernel_cache_dep]),
  include_directories: [common_includes, include_directories('.')])

# A release build compiles the whole list ahead.
prebuilds = get_variable('prebuilds_solvers', false)
fastsolve_prebuilt = custom_target('fastsolve_prebuilt', output: 'prebuilt.c', capture: not prebuilds,
  command: not prebuilds ? [embed, 'nd_prebuilt_kernels'] : [
    executable('prebuild_fastsolve', dependencies: [cuda_prebuild_dep, fastsolve_kernel_list_dep]),
    '@OUTPUT@', prebuilt_architectures])

fastsolve_routes_dep = declare_dependency(
  link_with: static_library('nd_fastsolve_routes',
    'launcher.c', fastsolve_prebuilt,
    'factor/factor.c', 'factor/panels.c',
    'householder/hard_fits.c', 'householder/householder.c',
    'householder/least_squares.c', 'householder/levels.c', 'householder/steps.c',
    'large/cholesky_qr.c', 'large/gram_svd.c', 'large/large.c', 'large/work.c',
    'products/products.c', 'products/tiling.c', 'products/vectors.c',
    'small/small.c',
    'spectral/spectral.c',
    dependencies: [fastsolve_kernel_list_dep, kernel_cache_dep]),
  dependencies: fastsolve_kernel_list_dep)

module_parts += {'fastsolve': [declare_dependency(sources: files('module.c')), fastsolve_routes_dep]}
