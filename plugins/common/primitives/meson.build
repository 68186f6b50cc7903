common_primitives_dep = declare_dependency(
  link_with: static_library('nd_common_primitives', 'nearest.c', 'scatter_sums.c', 'sort_lines.c',
    dependencies: common_dep),
  dependencies: common_dep)
