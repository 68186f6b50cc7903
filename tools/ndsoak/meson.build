tool_parts += {'ndsoak': [cli_dep, declare_dependency(sources: files('array_tasks.c', 'load.c',
  'gauges.c', 'host_tasks.c', 'linalg_tasks.c', 'main.c', 'task.c'))]}
