_target_: nsdt.experiments.protocols.simplify
sizes: [72]  # conditions, over all rules
