_target_: nsdt.experiments.protocols.ablation.fits
# Each of these regularizers is left out in turn, on these datasets.
leave_out: [reflexivity, antisymmetry, transitivity, ranking, monotonicity, consistency, inclusiveness]
leave_out_on: [higgs, census]
