_target_: nsdt.experiments.protocols.noise.fits
feature_share: 0.3
cell_share: 0.5  # within each of those features
