"""Neural Symbolic Decision Trees."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nsdt.models.nsdt.estimators import (
        GNSDTClassifier,
        GNSDTRegressor,
        NSDTClassifier,
        NSDTRegressor,
    )
    from nsdt.models.ramp_rules import RampRulesClassifier, RampRulesRegressor
    from nsdt.reports.runs import load_runs
    from nsdt.ruleset import RuleSet

__all__ = [
    "GNSDTClassifier",
    "GNSDTRegressor",
    "NSDTClassifier",
    "NSDTRegressor",
    "RampRulesClassifier",
    "RampRulesRegressor",
    "RuleSet",
    "load_runs",
]

# Imported on first use: scikit-learn and torch take seconds to load.
_HOMES = {
    "GNSDTClassifier": "nsdt.models.nsdt.estimators",
    "GNSDTRegressor": "nsdt.models.nsdt.estimators",
    "NSDTClassifier": "nsdt.models.nsdt.estimators",
    "NSDTRegressor": "nsdt.models.nsdt.estimators",
    "RampRulesClassifier": "nsdt.models.ramp_rules",
    "RampRulesRegressor": "nsdt.models.ramp_rules",
    "RuleSet": "nsdt.ruleset",
    "load_runs": "nsdt.reports.runs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nsdt' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
