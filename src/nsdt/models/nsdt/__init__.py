"""The paper's two models (arXiv:2305.04518). Start reading at `estimator.py`."""

from nsdt.models.nsdt.classifier import GNSDTClassifier, NSDTClassifier
from nsdt.models.nsdt.regressor import GNSDTRegressor

__all__ = ["GNSDTClassifier", "GNSDTRegressor", "NSDTClassifier"]
