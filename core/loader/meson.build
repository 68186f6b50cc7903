layer_sources = files('backend.c', 'backend_properties.c', 'configuration.c', 'module_file.c',
  'module_listing.c', 'module_set.c', 'provider_selection.c', 'roles.c', 'span.c')
