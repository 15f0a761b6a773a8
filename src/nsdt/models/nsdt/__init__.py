"""The paper's two models (arXiv:2305.04518). Start reading at `classifier.py`."""

from nsdt.models.nsdt.classifier import GNSDTClassifier, NSDTClassifier

__all__ = ["GNSDTClassifier", "NSDTClassifier"]
