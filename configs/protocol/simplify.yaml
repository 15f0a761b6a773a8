_target_: nsdt.experiments.protocols.simplify.fits
sizes: [72]  # conditions, over all rules
