"""Neural Symbolic Decision Trees."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nsdt.models.nsdt.classifier import GNSDTClassifier, NSDTClassifier
    from nsdt.models.nsdt.regressor import GNSDTRegressor
    from nsdt.models.ramp.classifier import RampRulesClassifier
    from nsdt.models.ramp.regressor import RampRulesRegressor
    from nsdt.ruleset import RuleSet

__all__ = [
    "GNSDTClassifier",
    "GNSDTRegressor",
    "NSDTClassifier",
    "RampRulesClassifier",
    "RampRulesRegressor",
    "RuleSet",
]

# Imported on first use: scikit-learn and torch take seconds to load.
_HOMES = {
    "GNSDTClassifier": "nsdt.models.nsdt.classifier",
    "GNSDTRegressor": "nsdt.models.nsdt.regressor",
    "NSDTClassifier": "nsdt.models.nsdt.classifier",
    "RampRulesClassifier": "nsdt.models.ramp.classifier",
    "RampRulesRegressor": "nsdt.models.ramp.regressor",
    "RuleSet": "nsdt.ruleset",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nsdt' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
