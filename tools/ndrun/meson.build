tool_parts += {'ndrun': [
  declare_dependency(sources: files('checks.c', 'main.c', 'operations.c', 'report.c', 'solvers.c')),
  cli_dep,
]}
