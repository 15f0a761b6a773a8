_target_: nsdt.models.baselines.ft_transformer.FTTransformerClassifier
n_blocks: 2
d_token: 32
n_heads: 4
ffn_factor: 1.5
attention_dropout: 0.0
dropout: 0.0
learning_rate: 0.002
weight_decay: 0.01
cosine_decay: true
batch_size: 128
max_epochs: 8
patience: 16
majority_ratio: 2  # an epoch draws this many rows of the larger class per row of the smaller
class_weight: balanced
