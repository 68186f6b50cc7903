conformance_groups += {
  'fusion': files('fusion.c'),
  'chains': files('chains.c'),
  'programs': files('programs.c'),
  'accuracy': files('accuracy.c'),
  'accuracy_complex': files('branches.c'),
  'range': files('range.c'),
  'costs': files('costs.c'),
  'random': files('random.c'),
  'finite': files('finite.c'),
  'large': files('large.c'),
}
conformance_deps += cli_dep.partial_dependency(includes: true)
