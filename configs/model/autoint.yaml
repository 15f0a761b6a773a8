_target_: nsdt.models.baselines.autoint.AutoIntClassifier
n_layers: 2
d_token: 56
n_heads: 2
attention_dropout: 0.0
dropout: 0.0
learning_rate: 0.004
weight_decay: 0.01
cosine_decay: true
batch_size: 128
max_epochs: 3
patience: 16
majority_ratio: 1  # rows of the larger class that an epoch draws, per row of the smaller
class_weight: balanced
