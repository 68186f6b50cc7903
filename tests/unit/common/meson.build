foreach name : ['judge', 'pools', 'staging']
  test('common/' + name,
    executable('test_' + name, name + '.c', 'rig.c', dependencies: [sim_device_dep, support_dep]),
    suite: 'unit', env: test_env)
endforeach

test('common/thread_pool',
  executable('test_thread_pool', 'thread_pool.c', dependencies: [thread_pool_dep, support_dep]),
  suite: 'unit')
