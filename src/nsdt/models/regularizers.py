"""The public path of the paper's regularizers, and of the types that a new one needs."""

from nsdt.models.nsdt.regularizers import (
    PHASED_IN,
    REGULARIZERS,
    Operators,
    Regularizer,
    antisymmetry,
    consistency,
    inclusiveness,
    monotonicity,
    ranking,
    reflexivity,
    transitivity,
)

__all__ = [
    "PHASED_IN",
    "REGULARIZERS",
    "Operators",
    "Regularizer",
    "antisymmetry",
    "consistency",
    "inclusiveness",
    "monotonicity",
    "ranking",
    "reflexivity",
    "transitivity",
]
