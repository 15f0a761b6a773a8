_target_: nsdt.models.baselines.snn.SNNClassifier
d_layers: [119, 135, 135, 92]
dropout: 0.0
learning_rate: 0.002
weight_decay: 0.1
cosine_decay: true
batch_size: 256
max_epochs: 15
patience: 16
majority_ratio: 2  # an epoch draws this many rows of the larger class per row of the smaller
class_weight: balanced
