_target_: nsdt.models.baselines.ft_transformer.FTTransformerClassifier
n_blocks: 2
d_token: 32
n_heads: 4
ffn_factor: 1.5
attention_dropout: 0.0
dropout: 0.0
learning_rate: 0.003
weight_decay: 0.01
cosine_decay: true
batch_size: 128
max_epochs: 10
max_column_epochs: 280  # and at most this over the number of columns: 7 epochs for 40
patience: 16
majority_ratio: 1  # rows of the larger class that an epoch draws, per row of the smaller
class_weight: balanced
