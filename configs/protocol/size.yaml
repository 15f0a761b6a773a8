_target_: nsdt.experiments.protocols.size
limits:  # per model: the argument that bounds its size, and the values to fit beside the default
  ramp_rules: {argument: max_rules, sizes: [4, 12, 32, 96, 256]}
  gnsdt: {argument: max_leaves, sizes: [4, 8, 16, 32]}
  dtree: {argument: estimator.max_leaf_nodes, sizes: [9, 17, 33, 65, 129, 513]}
  figs: {argument: estimator.max_rules, sizes: [8, 16, 32, 64, 128], with_default: false}
