_target_: nsdt.models.baselines.tabm.TabMClassifier
n_members: 32
n_blocks: 2
d_block: 512
dropout: 0.1
learning_rate: 0.002
weight_decay: 0.0003
cosine_decay: true
batch_size: 256
max_epochs: 10
patience: 16
majority_ratio: 1  # rows of the larger class that an epoch draws, per row of the smaller
class_weight: balanced
