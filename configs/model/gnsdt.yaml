_target_: nsdt.models.nsdt.GNSDTClassifier
start: tree  # or random, boosting, or a file of rules
tnorm: product  # or minimum, lukasiewicz
operator: mlp  # or bilinear, or the dotted name of your own nn.Module
max_leaves: 128
leaves_per_tree: 4  # with start=boosting
min_leaf_rows: 5
n_bins: 24
binning: quantile  # or equal_width
set_shift: 2.0  # starts set conditions nearer to true; the paper has no such shift
d_embedding: 8
d_hidden: 16
regularizer_weight: 0.1
regularizers:  # each one's weight, times regularizer_weight; add yours by its dotted name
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
max_epochs: null  # 12, or 24 from a random start
patience: 5
class_weight: balanced
