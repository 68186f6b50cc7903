subdir('common')
subdir('ndprobe')
subdir('ndrun')
if is_wheel
  subdir_done()
endif
subdir('ndbench')
subdir('ndsoak')
subdir('ndblas')
