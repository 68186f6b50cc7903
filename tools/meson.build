subdir('common')
subdir('ndprobe')
subdir('ndrun')
subdir('ndblas')
if is_wheel
  subdir_done()
endif
subdir('ndbench')
subdir('ndsoak')
