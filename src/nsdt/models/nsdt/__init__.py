"""The paper's two models (arXiv:2305.04518). Start reading at `estimator.py`."""

from nsdt.models.nsdt.estimators import GNSDTClassifier, GNSDTRegressor, NSDTClassifier

__all__ = ["GNSDTClassifier", "GNSDTRegressor", "NSDTClassifier"]
