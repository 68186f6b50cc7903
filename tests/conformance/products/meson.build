conformance_groups += {'products': files('products.c'), 'products_split': files('split.c'),
  'products_tensors': files('tensors.c'),
  'simd_products': files('simd.c')}
