conformance_groups += {'sort': files('sort.c'), 'softmax': files('softmax.c')}
