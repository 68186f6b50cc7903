common_sources += files('blas_arguments.c', 'blas_form.c', 'substitution.c')
