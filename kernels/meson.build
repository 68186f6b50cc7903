subdir('scalar')
subdir('threads')
subdir('cpu')
subdir('cuda')
