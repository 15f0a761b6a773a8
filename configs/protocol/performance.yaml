_target_: nsdt.experiments.protocols.performance
