_target_: nsdt.experiments.protocols.explainability
