conformance_groups += {
  'lapack_panels': [],
  'lapack_factors': files('factors.c', 'dense.c', 'trial.c'),
  'lapack_spectra': files('spectra.c'),
  'lapack_extremes': files('extremes.c'),
  'lapack_threads': [],
  'lapack_rules': files('rules.c'),
}
