"""The model that a user asked for, and its training on some rows of a problem."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import nsdt
from nsdt.errors import InputError
from nsdt.ruleset import RuleSet
from nsdt.table.cells import find_name
from nsdt.table.rows import Rows
from nsdt.workflow.problem import Problem

MODELS = ("ramp_rules", "gnsdt", "nsdt")


@dataclass(frozen=True)
class Recipe:
    model: str
    max_rules: int | None
    max_conditions: int | None
    increasing: Sequence[str]
    decreasing: Sequence[str]
    special: Mapping[str, Sequence[float | str]]
    no_interaction: Sequence[str]
    class_weight: str | None
    seed: int

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise InputError(f"--model must be {' or '.join(MODELS)}, not {self.model!r}")
        shapes = (self.increasing, self.decreasing, self.special, self.no_interaction)
        if self.model != "ramp_rules" and (self.max_conditions or any(shapes)):
            raise InputError(
                "--max-conditions, --increasing, --decreasing, --special and --no-interaction "
                "need --model ramp_rules"
            )

    def settings(self, problem: Problem) -> dict[str, Any]:
        """Return the estimator's arguments, with the columns named as the table names them."""
        X, objective = problem.table.X, problem.objective
        if self.model == "nsdt" and not problem.labels:
            raise InputError("--model nsdt predicts only classes; give --model gnsdt or ramp_rules")
        if objective.n_outputs > 1 and (self.increasing or self.decreasing):
            raise InputError(
                f"--increasing and --decreasing need one score to keep in order, and "
                f"{problem.target!r} has {objective.n_outputs} classes with a score each; leave "
                "them out, or number the classes and give --task regression"
            )
        alone = [find_name(n, list(X), "given to --no-interaction") for n in self.no_interaction]
        settings = {
            "max_rules" if self.model == "ramp_rules" else "max_leaves": self.max_rules,
            "max_conditions": self.max_conditions,
            "monotonic_cst": self._directions(X) or None,
            "special": self._special_values(X) or None,
            "no_interaction": alone or None,
            "class_weight": self.class_weight,
            "loss": None if problem.labels else objective.name,
            "random_state": self.seed,
        }
        return {name: value for name, value in settings.items() if value is not None}

    def train(self, problem: Problem, X: pd.DataFrame, actual: Rows, verbose: bool) -> RuleSet:
        settings: dict[str, Any] = self.settings(problem) | {"verbose": verbose}
        _check_classes(problem, actual)
        # Each estimator is imported at its first use, and only the paper's need torch.
        if problem.labels:
            fitted = self._classifier(settings).fit(X, actual.y, actual.sample_weight)
        else:
            is_ramp = self.model == "ramp_rules"
            regressor = (nsdt.RampRulesRegressor if is_ramp else nsdt.GNSDTRegressor)(**settings)
            fitted = regressor.fit(
                X, actual.amounts, actual.sample_weight, exposure=actual.exposure
            )
        return problem.for_file(fitted.rules_)

    def _classifier(self, settings: dict[str, Any]) -> Any:
        if self.model == "ramp_rules":
            return nsdt.RampRulesClassifier(**settings)
        return (nsdt.GNSDTClassifier if self.model == "gnsdt" else nsdt.NSDTClassifier)(**settings)

    def _directions(self, X: pd.DataFrame) -> dict[str, int]:
        up = {_ordered_column(X, name, "--increasing"): 1 for name in self.increasing}
        down = {_ordered_column(X, name, "--decreasing"): -1 for name in self.decreasing}
        if both := up.keys() & down.keys():
            raise InputError(f"{min(both)!r} is given to --increasing and --decreasing; choose one")
        return up | down

    def _special_values(self, X: pd.DataFrame) -> dict[str, list[float]]:
        special: dict[str, list[float]] = {}
        for given, codes in self.special.items():
            name = _ordered_column(X, given, "--special")
            values = pd.to_numeric(pd.Series(codes), errors="coerce").astype(float)
            if X[name].dtype.kind == "M" or not np.isfinite(values).all():
                raise InputError(
                    f"--special takes numbers in a column of numbers, not {list(codes)} in "
                    f"{name!r}; give words and dates that mean unknown to --missing"
                )
            if absent := [value for value in values if not (X[name] == value).any()]:
                raise InputError(
                    f"--special gives {absent[0]:g} for {name!r}, which no row has (or --missing "
                    "took it); leave it out"
                )
            special[name] = sorted({*special.get(name, ()), *values})
        return special


def _ordered_column(X: pd.DataFrame, given: str, flag: str) -> str:
    name = find_name(given, list(X), f"given to {flag}")
    if X[name].dtype == "category":
        raise InputError(
            f"{name!r} is categorical and has no order, so {flag} does not apply; if it holds "
            "numbers, give it to --numeric"
        )
    return name


def _check_classes(problem: Problem, actual: Rows) -> None:
    if not problem.labels:
        return
    totals = np.bincount(actual.y, actual.score_weight, minlength=len(problem.labels))
    if not totals.all():
        raise InputError(
            f"every training row of the class {problem.labels[totals.argmin()]!r} has the weight "
            "0; give some a weight, or leave the class out with --missing"
        )
