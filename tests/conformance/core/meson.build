foreach group : ['arrays', 'errors', 'lifetime', 'recording', 'stale', 'threads']
  conformance_groups += {group: files(group + '.c')}
endforeach
