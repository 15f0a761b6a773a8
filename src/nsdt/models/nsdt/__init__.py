"""The paper's two models (arXiv:2305.04518). Read the modules in this order.

graph           bins and levels as tokens; rules as fuzzy nodes, shared or not (3.1, 3.3)
start           symbolic pre-training: the rules of a tree, of boosted trees or of an expert (3.1)
operators       the learned ≤, > and ∈ (3.1)
network         the forward pass, the view of `nsdt.models.regularizers` (3.2), and decoding
initialization  making each node a soft copy of its split, which is our addition
estimators      one fit from end to end (3.4), and its settings
"""

from nsdt.models.nsdt.estimators import (
    GNSDTClassifier,
    GNSDTRegressor,
    NSDTClassifier,
    NSDTRegressor,
)

__all__ = ["GNSDTClassifier", "GNSDTRegressor", "NSDTClassifier", "NSDTRegressor"]
