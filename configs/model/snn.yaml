_target_: nsdt.models.baselines.snn.SNNClassifier
d_layers: [119, 135, 135, 92]
dropout: 0.0
learning_rate: 0.002
weight_decay: 0.1
cosine_decay: true
batch_size: 256
max_epochs: 10
patience: 16
majority_ratio: 1  # rows of the larger class that an epoch draws, per row of the smaller
class_weight: balanced
