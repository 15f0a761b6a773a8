"""The values that a constructor argument may take, checked when `fit` starts.

An estimator is a dataclass, and a field carries its constraint: `n_bins: Annotated[int, whole(2)]`.
"""

import inspect
import math
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import fields
from numbers import Integral, Real
from typing import Any, NamedTuple, get_args

import numpy as np

from nsdt.errors import InputError
from nsdt.table.objectives import LOSSES


class Allowed(NamedTuple):
    """A constraint on a setting. `wording` completes the sentence "max_epochs must be ..."."""

    wording: str
    accepts: Callable[[Any], bool]

    def __repr__(self) -> str:
        return repr(self.wording)

    def or_none(self) -> "Allowed":
        return Allowed(f"{self.wording}, or None", lambda v: v is None or self.accepts(v))


def whole(low: int, high: float = math.inf) -> Allowed:
    wording = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
    return Allowed(f"a whole number {wording}", lambda v: _is(v, Integral) and low <= v <= high)


def one_of(*options: Any) -> Allowed:
    return Allowed(" or ".join(map(repr, options)), lambda value: value in options)


def _is(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


POSITIVE = Allowed("a number above 0", lambda v: _is(v, Real) and 0 < v < math.inf)
NON_NEGATIVE = Allowed("a number of at least 0", lambda v: _is(v, Real) and 0 <= v < math.inf)
FRACTION = Allowed("a number from 0 to below 1", lambda v: _is(v, Real) and 0 <= v < 1)
MODULE_CLASS = Allowed(
    "a subclass of torch.nn.Module (not an instance) or its dotted name",
    lambda v: isinstance(v, str | type) or (callable(v) and not hasattr(v, "forward")),
)
_SEED = whole(0, 2**32 - 1)

# An argument of one of these names means the same in every estimator that has it.
COMMON = {
    "accelerator": one_of("cpu", "gpu", "auto"),
    "batch_size": whole(1),
    "class_weight": Allowed(
        "None, 'balanced' or a weight per label",
        lambda value: value in (None, "balanced") or isinstance(value, Mapping),
    ),
    "dropout": FRACTION,
    "learning_rate": POSITIVE,
    "loss": one_of(*LOSSES),
    "majority_ratio": POSITIVE.or_none(),
    "max_epochs": whole(1),
    "patience": whole(1),
    "random_state": Allowed(
        "None, a RandomState or a whole number from 0 to 2**32 - 1",
        lambda v: v is None or isinstance(v, np.random.RandomState) or _SEED.accepts(v),
    ),
    "weight_decay": NON_NEGATIVE,
}


def check_settings(estimator: Any) -> None:
    """Raise an error for the first bad field. Its own constraint takes precedence over `COMMON`."""
    for field in fields(estimator):
        own = (each for each in get_args(field.type) if isinstance(each, Allowed))
        constraint = next(own, COMMON.get(field.name))
        value = getattr(estimator, field.name)
        if constraint is not None and not constraint.accepts(to_builtin(value)):
            raise InputError(f"{field.name} must be {constraint.wording}, not {value!r}")


def resolve(value: Any, kind: str, built_in: Mapping[str, Any]) -> Callable[..., Any]:
    """Return the class or function that a setting gives: itself, a built-in one, or an import.

    >>> resolve("math.sqrt", "function", {})(9)
    3.0
    """
    if isinstance(value, str) and "." in value:
        try:
            value = pkgutil.resolve_name(value)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(
                f"cannot import the {kind} {value!r} ({error}); write it as module.name, and put "
                "the module's folder on PYTHONPATH"
            ) from error
    found = built_in.get(value) if isinstance(value, str) else value
    if not callable(found):
        choices = f"choose from {list(built_in)}, or " if built_in else ""
        raise InputError(f"no {kind} is named {value!r}; {choices}write yours as module.name")
    return found


def named_arguments(function: Callable[..., Any], **offered: Any) -> dict[str, Any]:
    """Return those of the offered arguments that a function or constructor names."""
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in offered.items() if name in parameters}


def to_builtin(value: Any) -> Any:
    """Replace NumPy scalars and arrays in a setting with Python's own numbers and lists.

    Parameter grids often hold NumPy numbers. Lightning refuses them, the small ones overflow, and
    a checkpoint that contains one cannot be loaded safely.

    >>> to_builtin({"widths": np.array([8, 4]), "rate": np.float32(0.5)})
    {'widths': [8, 4], 'rate': 0.5}
    """
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return {key: to_builtin(item) for key, item in value.items()}
    if isinstance(value, list):
        return [to_builtin(item) for item in value]
    if isinstance(value, tuple):
        return tuple(to_builtin(item) for item in value)
    return value
