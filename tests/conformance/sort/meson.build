conformance_groups += {'sort': files('sort.c')}
