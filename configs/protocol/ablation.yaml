_target_: nsdt.experiments.protocols.ablation
# Each of these regularizers is left out in turn, on these datasets.
leave_out: [reflexivity, antisymmetry, transitivity, ranking, monotonicity, consistency, inclusiveness]
leave_out_on: [higgs, census]
# Where set_per_branch and set_shift are varied: the datasets with categorical features.
vary_sets_on: [census, insurance]
# The key `tuned` comes from tuned/<dataset>/<model>_ablation.yaml. It is for paper_to_the_letter,
# our literal reading of the paper: a random start and equal-width bins.
