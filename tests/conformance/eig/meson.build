conformance_groups += {'batched_eig': files('eig.c')}
