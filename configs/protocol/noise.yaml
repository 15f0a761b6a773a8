_target_: nsdt.experiments.protocols.noise
feature_share: 0.3
cell_share: 0.5  # within each of those features
