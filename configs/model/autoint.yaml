_target_: nsdt.models.baselines.autoint.AutoIntClassifier
n_layers: 2
d_token: 56
n_heads: 2
attention_dropout: 0.0
dropout: 0.0
learning_rate: 0.002
weight_decay: 0.01
cosine_decay: true
batch_size: 128
max_epochs: 4
patience: 16
majority_ratio: 2  # an epoch draws this many rows of the larger class per row of the smaller
class_weight: balanced
