# The units of this layer, lowest first. Each includes only those before it, which the test
# 'buffer layers' checks. A unit is a header and, unless it holds only types, a source file.
buffer_units = [
  # The runtime's state, and what the others are described in.
  'engine', 'stream_state', 'task',
  # Streams, contexts and blocks.
  'stopwatch', 'trace', 'stream', 'interrupt', 'lease', 'loan', 'blocks', 'runs',
  # Buffers, and what they carry.
  'buffer_state', 'replica', 'interval_tree', 'external', 'check', 'buffer', 'failure_list',
  # Launching a task.
  'hold', 'external_access', 'recorder', 'reclaim', 'launcher', 'copy_task',
  # Reading late failures, which takes tasks.
  'verdict', 'exposure', 'failure',
  # What the layers above call.
  'submission', 'region', 'handoff', 'lifecycle',
]

layer_sources = []
foreach unit : buffer_units
  if import('fs').is_file(unit + '.c')
    layer_sources += files(unit + '.c')
  endif
endforeach
