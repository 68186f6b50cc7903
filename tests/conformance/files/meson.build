conformance_groups += {
  'load_npy': files('load_npy.c', 'scratch.c'),
  'load_mtx': files('load_mtx.c'),
  'load_table': files('load_table.c'),
  'save_npz': files('save_npz.c'),
  'save': files('save.c'),
}
