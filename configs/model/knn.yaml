_target_: nsdt.models.baselines.adapter.Adapter
estimator:
  _target_: nsdt.models.baselines.knn.NearestNeighbors
  n_neighbors: 101  # counted among the oversampled rows
encoding: ordered
balancing: oversampling
class_weight: balanced
