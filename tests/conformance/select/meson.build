conformance_groups += {'select': files('select.c')}
