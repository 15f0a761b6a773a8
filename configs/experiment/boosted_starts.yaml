# @package _global_
# Two larger boosted starts for G-NSDT, on the tables of the study of ingredients.
defaults: [ingredients, _self_]

protocol:
  further_entries:
    gnsdt:
      boosted_32x8: {start: boosting, max_leaves: 256, leaves_per_tree: 8, n_bins: 48}
      boosted_32x16: {start: boosting, max_leaves: 512, leaves_per_tree: 16, n_bins: 48}
