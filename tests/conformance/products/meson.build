conformance_groups += {'products': files('products.c')}
