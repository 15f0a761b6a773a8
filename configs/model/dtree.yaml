_target_: nsdt.models.baselines.adapter.Adapter
estimator:
  _target_: sklearn.tree.DecisionTreeClassifier
  criterion: gini
  max_leaf_nodes: 96
  min_samples_leaf: 50
encoding: ordered
balancing: weights
class_weight: balanced
