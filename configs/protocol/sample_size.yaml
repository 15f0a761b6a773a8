_target_: nsdt.experiments.protocols.sample_size.fits
percents: [25, 50]  # of the training rows
