"""Ramp rules as scikit-learn estimators. `nsdt.fitting.ramp` has the fit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from nsdt.errors import InputError, quote_all
from nsdt.fitting.ramp.fit import Fitter, peak_bytes
from nsdt.fitting.ramp.intervals import with_refitted_intervals
from nsdt.fitting.ramp.search import Constraints
from nsdt.limits import MAX_RULES, check_limit, check_memory
from nsdt.models.inputs import Inputs
from nsdt.models.own_teacher import predicted_targets
from nsdt.models.rule_model import RuleClassifier, RuleEstimator, RuleRegressor
from nsdt.models.settings import POSITIVE, Allowed, one_of, whole
from nsdt.models.training import GLOBAL_STATE_LOCK
from nsdt.table.columns import Column
from nsdt.table.objectives import Objective
from nsdt.table.schema import learn_columns

N_BINS = 32  # of the teacher's curves, and of the distributions that the model keeps
MIN_AUTO_INTERACTIONS = 16
MAX_SPECIAL_VALUES = 20  # of one column


def _is_teacher(value: Any) -> bool:
    predicts = hasattr(value, "predict") or hasattr(value, "predict_proba")
    return value is None or value == "boosting" or (predicts and not isinstance(value, type))


_TEACHER = Allowed("'boosting', None or an estimator", _is_teacher)
_INTERACTIONS = Allowed(
    "a whole number of at least 0, 'auto' or None",
    lambda value: value in ("auto", None) or whole(0).accepts(value),
)


@dataclass(kw_only=True, repr=False, eq=False)
class RampRulesEstimator(RuleEstimator):
    max_rules: Annotated[int, whole(1, MAX_RULES)] = 64
    max_interactions: Annotated[int | str | None, _INTERACTIONS] = "auto"
    max_conditions: Annotated[int, whole(1)] = 4
    monotonic_cst: Mapping[str, int] | Sequence[int] | None = None
    special: Mapping[str, Sequence[float]] | None = None
    no_interaction: Sequence[str] | None = None
    teacher: Annotated[Any, _TEACHER] = "boosting"
    l2: Annotated[float, POSITIVE] = 3.0
    intervals: Annotated[bool, one_of(False, True)] = False
    verbose: bool = False

    def _fit(self, inputs: Inputs) -> None:
        rows, frame = inputs.rows, inputs.rows.frame
        special = _check_special(self.special, frame, self.max_rules)
        way_out = "lower max_rules, use fewer rows or columns, or merge any rare classes"
        check_memory(peak_bytes(rows, self.max_rules, self.teacher is None), way_out)
        columns = learn_columns(rows.ungrouped().frame, n_bins=N_BINS, special=special)
        constraints = Constraints(
            self.max_rules,
            self._max_interactions(),
            self.max_conditions,
            _check_monotonic(self.monotonic_cst, columns, inputs.objective),
            _check_names("no_interaction", self.no_interaction, frame.columns.tolist()),
        )
        # BLAS sums in an order that depends on its threads, and the search would follow suit.
        with (
            GLOBAL_STATE_LOCK,
            threadpool_limits(1, user_api="blas"),
            tqdm(disable=None if self.verbose else True, leave=False, unit=" steps") as bar,
        ):
            fitter = Fitter(rows, columns, constraints, self.l2, inputs.seed, bar.update)
            if self.teacher is None:
                fit = fitter.from_labels()
            elif isinstance(self.teacher, str):
                fit = fitter.from_boosting()
            else:
                fit = fitter.from_predictions(predicted_targets(self.teacher, inputs))
            self._set_rules(
                inputs,
                columns,
                fit.intercept,
                fit.rules,
                monotonic=constraints.monotonic,
                no_interaction=sorted(constraints.no_interaction),
                has_teacher=fit.has_teacher,
                l2=self.l2,
            )
            if self.intervals:
                self.rules_ = with_refitted_intervals(self.rules_, frame, fitter)

    def _max_interactions(self) -> int:
        if isinstance(self.max_interactions, str):
            return max(MIN_AUTO_INTERACTIONS, self.max_rules // 4)
        return self.max_rules if self.max_interactions is None else self.max_interactions


@dataclass(kw_only=True, repr=False, eq=False)
class RampRulesClassifier(RampRulesEstimator, RuleClassifier):
    """A curve or a table of level groups for each column, and a few rules that join columns.

    Each segment of a curve, each group of levels and each joint rule is a rule: a product of
    conditions with a weight. The log-odds are the intercept plus the weighted sum of the rules.
    With more than two classes, each rule has a weight per class. The printed text is exactly what
    the model computes.

    Parameters
    ----------
    max_rules : int, default=64
        The maximum number of rules of all kinds. A simple or weak signal gets fewer.
    max_interactions : int, "auto" or None, default="auto"
        The maximum number of rules that join columns. "auto" is a quarter of `max_rules`, and at
        least 16. 0 gives an additive model, and None sets no limit.
    max_conditions : int, default=4
        The maximum number of conditions in a rule.
    monotonic_cst : dict or array-like of shape (n_features,), default=None
        Monotonic constraints on numeric features, by name or by position: 1 if the probability of
        the second class must never fall as the feature rises, -1 if it must never rise, 0 for none.
    special : dict, default=None
        Values of numeric features that are codes and not amounts, such as `{"late": [96, 98]}`.
        Each gets a rule of its own, and makes the feature's ramps 0.
    no_interaction : list of str, default=None
        Features that share no rule with any other.
    teacher : "boosting", None or estimator, default="boosting"
        The model whose predictions the rules are fitted to. "boosting" blends scikit-learn's
        histogram boosting with an additive model, and None fits the labels. An unfitted estimator
        is cloned, seeded and fitted on X. A fitted one is used as it is.
    l2 : float, default=3.0
        The strength of the Huber penalty on each rule weight w: `l2 * w**2 / 2` up to 1, and linear
        beyond. A teacher's predictions need less, and get a tenth of it.
    intervals : bool, default=False
        Whether to give each effect a 90% interval. It takes many refits of the weights.
    class_weight : dict or "balanced", default=None
        A weight per label. Only None keeps the probabilities calibrated.
    verbose : bool, default=False
        Whether to show the progress of the teacher and the search.
    random_state : int or RandomState, default=None
        Seeds the teacher and the search.

    Attributes
    ----------
    rules_ : RuleSet
        The fitted model.
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all strings.

    Examples
    --------
    >>> import pandas as pd
    >>> from nsdt import RampRulesClassifier
    >>> X = pd.DataFrame({"age": range(20, 80), "plan": ["basic", "plus", "trial"] * 20})
    >>> y = X["age"] >= 50
    >>> model = RampRulesClassifier(monotonic_cst={"age": 1}, random_state=0).fit(X, y)
    >>> model.predict(pd.DataFrame({"age": [30, 70], "plan": "plus"})).tolist()
    [False, True]
    >>> len(model.rules_)
    1
    """


@dataclass(kw_only=True, repr=False, eq=False)
class RampRulesRegressor(RampRulesEstimator, RuleRegressor):
    """Ramp rules for an amount or a count. Their printed text is exactly what they compute.

    Under the squared error, the prediction is the intercept plus the weighted sum of the rules.
    Under the Poisson and gamma losses that sum is its logarithm, so each rule is a multiplier.

    Parameters
    ----------
    loss : {"squared_error", "poisson", "gamma"}, default="squared_error"
        "poisson" is for counts, with or without exposure. "gamma" is for amounts above 0 whose
        spread grows with their size, such as claims.
    max_rules, max_interactions, max_conditions, monotonic_cst, special, no_interaction, teacher
        As in `RampRulesClassifier`. With exposure, a teacher predicts per unit of it.
    l2, intervals, verbose, random_state
        As in `RampRulesClassifier`. No setting depends on the target's unit.

    Attributes
    ----------
    rules_ : RuleSet
        The fitted model.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all strings.

    Examples
    --------
    >>> import pandas as pd
    >>> from nsdt import RampRulesRegressor
    >>> X = pd.DataFrame({"area": ["city", "country"] * 200})
    >>> claims, years = [6, 2] * 200, [2.0] * 400
    >>> model = RampRulesRegressor(loss="poisson", random_state=0).fit(X, claims, exposure=years)
    >>> model.predict(X[:2]).round(1).tolist()
    [3.0, 1.0]
    """


def _check_monotonic(given: Any, columns: Sequence[Column], objective: Objective) -> dict[str, int]:
    """Check `monotonic_cst`, and return 1 or -1 for each constrained column."""
    names = [column.name for column in columns]
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        if np.shape(given) != (len(names),):
            raise InputError(
                f"monotonic_cst must map names to -1, 0 or 1, or list one for each of the "
                f"{len(names)} columns, not {given!r}"
            )
        given = dict(zip(names, given, strict=True))
    _check_names("monotonic_cst", given, names)
    for name, direction in given.items():
        if direction not in (-1, 0, 1):
            raise InputError(f"monotonic_cst must be -1, 0 or 1 for {name!r}, not {direction!r}")
        if direction and columns[names.index(str(name))].type != "numeric":
            raise InputError(
                f"{name!r} is categorical and has no order; give it as numbers, or drop it from "
                "monotonic_cst"
            )
    if objective.n_outputs > 1 and any(given.values()):
        raise InputError(
            "monotonic constraints need two classes or an amount: more classes have no one score "
            "that could rise or fall; drop monotonic_cst, or fit one class against the rest"
        )
    return {str(name): int(direction) for name, direction in given.items() if direction}


def _check_special(given: Any, frame: pd.DataFrame, max_rules: int) -> dict[str, list[float]]:
    """Check `special`, and return the distinct values of each column."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(
            f"special must map names to values, as {{'late': [96, 98]}}, not {given!r}"
        )
    _check_names("special", given, frame.columns.tolist())
    special = {}
    for name, values in given.items():
        listed = np.ravel(np.array(values, dtype=object)).tolist()
        if not all(isinstance(value, Real) and math.isfinite(value) for value in listed):
            raise InputError(f"special must list finite numbers for {name!r}, not {values!r}")
        if frame[str(name)].dtype.kind not in "iuf":
            raise InputError(f"{name!r} does not hold numbers, so it needs no special values")
        special[str(name)] = sorted(set(map(float, listed)))
        check_limit(len(listed), MAX_SPECIAL_VALUES, "special values", f"make {name!r} categorical")
    if (n_values := sum(map(len, special.values()))) > max_rules:
        raise InputError(
            f"each of the {n_values} special values takes a rule; raise max_rules from {max_rules}"
        )
    return special


def _check_names(argument: str, given: Any, names: Sequence[str]) -> frozenset[str]:
    listed = [] if given is None else [given] if isinstance(given, str) else list(given)
    if unknown := [name for name in listed if str(name) not in names]:
        raise InputError(f"{argument} names {quote_all(unknown)}, which X does not have")
    return frozenset(map(str, listed))
