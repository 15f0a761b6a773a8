_target_: nsdt.experiments.protocols.sample_size
percents: [25, 50]  # of the training rows
