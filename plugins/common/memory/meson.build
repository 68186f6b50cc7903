common_sources += files('handlers.c', 'slots.c', 'staging.c')
