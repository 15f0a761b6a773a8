_target_: nsdt.models.nsdt.GNSDTClassifier
max_leaves: 128
min_leaf_rows: 5
n_bins: 24
binning: quantile  # or the paper's equal_width
start: tree  # or the paper's random
set_per_branch: false  # no effect: G-NSDT's rules share no sets
set_shift: 2.0  # starts set conditions nearer to true; the paper has no such shift
d_embedding: 8
d_hidden: 16
regularizer_weight: 0.1
regularizers:  # each one's weight, times regularizer_weight
  reflexivity: 1.0
  antisymmetry: 1.0
  transitivity: 1.0
  ranking: 1.0
  monotonicity: 2.0
  consistency: 8.0
  inclusiveness: 15.0
regularize_every: 4
dropout: 0.0
weight_decay: 0.5
learning_rate: 0.01
batch_size: null  # 32 batches an epoch
majority_ratio: 3.0
max_epochs: null  # 12 from the tree, 24 from a random start
patience: 5
class_weight: balanced
