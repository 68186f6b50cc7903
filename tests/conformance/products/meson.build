conformance_groups += {'products': files('products.c'), 'products_tensors': files('tensors.c'),
  'simd_products': files('simd.c')}
