python = import('python').find_installation('python3', required: get_option('python'), pure: false)
if not python.found()
  subdir_done()
endif
