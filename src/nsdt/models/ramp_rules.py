"""Ramp rules as scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from nsdt.errors import InputError
from nsdt.fitting.refit import with_rounded_weights
from nsdt.limits import MAX_RULES, check_memory
from nsdt.models.base import EpochEstimator, NeuralClassifier, NeuralRegressor
from nsdt.models.inputs import Inputs
from nsdt.models.ramp import training_rows
from nsdt.models.ramp.constraints import Constraints, check_monotonic, check_names, check_special
from nsdt.models.ramp.pipeline import MAX_SEARCH_ROWS, Pipeline, Settings
from nsdt.models.rule_model import RuleClassifier, RuleEstimator, RuleRegressor
from nsdt.models.settings import COMMON, POSITIVE, Allowed, to_builtin, whole
from nsdt.rules.rule import Rule


def _is_teacher(value: Any) -> bool:
    predicts = hasattr(value, "predict") or hasattr(value, "predict_proba")
    return value is None or value == "boosting" or (predicts and not isinstance(value, type))


class RampRulesEstimator(RuleEstimator, EpochEstimator):
    max_rules: int
    max_conditions: int
    monotonic_cst: Mapping[str, int] | Sequence[int] | None
    special: Mapping[str, Sequence[float]] | None
    no_interaction: Sequence[str] | None
    teacher: Any
    l2: float
    learning_rate: float
    max_epochs: int

    _allowed: ClassVar[dict[str, Allowed]] = {
        "max_rules": whole(1, MAX_RULES),
        "max_conditions": whole(1),
        "teacher": Allowed("'boosting', None or an estimator", _is_teacher),
        "l2": POSITIVE,
    }

    def check_settings(self) -> None:
        for name, value in self.get_params(deep=False).items():
            allowed = (COMMON | self._allowed).get(name)
            if allowed is not None and not allowed.accepts(to_builtin(value)):
                raise InputError(f"{name} must be {allowed.wording}, not {value!r}")

    def _isolated(self, seed: int) -> AbstractContextManager[Any]:
        # BLAS sums in an order that depends on its threads, and the search would follow suit.
        return threadpool_limits(1, user_api="blas")

    def _fit_network(self, inputs: Inputs, options: dict[str, Any]) -> None:
        frame, rng = inputs.rows.frame, np.random.default_rng(inputs.seed)
        special = check_special(self.special, frame, self.max_rules)
        no_interaction = check_names("no_interaction", self.no_interaction, frame.columns.tolist())
        way_out = "lower max_rules, use fewer rows or columns, or merge any rare classes"
        check_memory(self._peak_bytes(inputs), way_out)
        training = training_rows.read_training_rows(inputs, special, rng)
        monotonic = check_monotonic(self.monotonic_cst, training.all_columns, inputs.objective)
        n_special = sum(len(c.special) for c in training.columns if c.type == "numeric")
        constraints = Constraints(
            self.max_rules, self.max_conditions, monotonic, no_interaction, n_special
        )
        settings = Settings(constraints, self.l2, self.learning_rate, self.max_epochs)

        with tqdm(disable=not self.verbose, leave=False, unit=" steps") as bar:
            pipeline = Pipeline(inputs, training, settings, options, rng, bar)
            if self.teacher is None:
                fit = pipeline.from_labels(constraints)
            elif isinstance(self.teacher, str):
                fit = pipeline.from_boosting()
            else:
                fit = pipeline.from_own_teacher(self.teacher)

        self.history_ = fit.epochs.history if fit.epochs else []
        self.best_epoch_ = fit.epochs.best_epoch if fit.epochs else None
        some_rows = fit.sample.take(slice(None, None, 1 + len(fit.sample) // 10_000))
        mean_outputs = np.average(
            some_rows.outputs(fit.model.rules), axis=1, weights=some_rows.weight
        )
        unweighted = [Rule(0.0, conditions) for conditions in fit.model.rules]
        intercept, rules = with_rounded_weights(
            unweighted,
            fit.model.weights,
            mean_outputs,
            training.scale,
            inputs.objective.score_spread(inputs.rows.y, inputs.rows.weight),
        )
        self._set_rules(
            inputs,
            training.all_columns,
            intercept,
            rules,
            monotonic=monotonic,
            no_interaction=sorted(no_interaction),
            has_teacher=fit.has_teacher,
            l2=self.l2,
            # The increase of l2 is stored per row, so a refit on fewer rows is not shrunk more.
            l2_per_row=max(fit.l2 - self.l2, 0) / len(inputs.rows),
        )

    def _peak_bytes(self, inputs: Inputs) -> int:
        """Estimate the memory that the fit needs beyond the table itself."""
        n_all_rows, n_columns = inputs.rows.frame.shape
        n_rows, n_outputs = min(n_all_rows, training_rows.MAX_ROWS), inputs.objective.n_outputs
        n_search_rows = min(
            n_rows, MAX_SEARCH_ROWS["labels" if self.teacher is None else "teacher"]
        )
        n_rules = min(self.max_rules, n_rows)
        n_candidates = 2.5 * n_rules + 140
        values = 8 * n_rows * min(n_columns, training_rows.MAX_COLUMNS)
        stages = (
            3 * values + 100 * n_rows * n_outputs,  # the teacher
            n_candidates * (16 * n_search_rows + 24 * n_outputs * n_candidates),  # the search
            8 * n_rows * n_rules,  # the final weights
        )
        return int(values + 24 * n_all_rows * n_outputs + max(stages))


class RampRulesClassifier(RampRulesEstimator, RuleClassifier, NeuralClassifier):
    """A small additive model of rules whose printed text is exactly what it computes.

    A rule is a product of conditions: linear ramps on numeric features, and sets of levels on
    categorical ones. The log-odds are the intercept plus the weighted sum of the rules. With more
    than two classes, each rule has a weight per class. Rules are found by a greedy search on a
    teacher's predictions, then fine-tuned and rounded.

    Parameters
    ----------
    max_rules : int, default=32
        The maximum number of rules. A simple or weak signal gets fewer.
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
        beyond. A teacher's predictions need less, and get a third of it.
    learning_rate : float, default=0.03
        Limits how far a ramp's end moves in an epoch: at the default, by about the ramp's width.
    max_epochs : int, default=5
        The number of fine-tuning epochs.
    class_weight : dict or "balanced", default=None
        A weight per label. Only None keeps the probabilities calibrated.
    accelerator : {"cpu", "gpu", "auto"}, default="cpu"
        Has no effect: ramp rules are fitted on the CPU.
    verbose : bool, default=False
        Whether to show the progress of the teacher, the search and fine-tuning.
    random_state : int or RandomState, default=None
        Seeds the teacher, the validation split and the search.

    Attributes
    ----------
    rules_ : RuleSet
        The fitted model.
    history_ : list of dict
        Each fine-tuning epoch's losses and validation scores, before rounding.
    best_epoch_ : int or None
        The fine-tuning epoch that was kept, or None if the search found no rule.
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

    def __init__(
        self,
        *,
        max_rules: int = 32,
        max_conditions: int = 4,
        monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
        special: Mapping[str, Sequence[float]] | None = None,
        no_interaction: Sequence[str] | None = None,
        teacher: Any = "boosting",
        l2: float = 3.0,
        learning_rate: float = 0.03,
        max_epochs: int = 5,
        class_weight: Any = None,
        accelerator: str = "cpu",
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.monotonic_cst = monotonic_cst
        self.special = special
        self.no_interaction = no_interaction
        self.teacher = teacher
        self.l2 = l2
        self.learning_rate = learning_rate
        self.max_epochs = max_epochs
        self.class_weight = class_weight
        self.accelerator = accelerator
        self.verbose = verbose
        self.random_state = random_state


class RampRulesRegressor(RampRulesEstimator, RuleRegressor, NeuralRegressor):
    """Ramp rules for an amount or a count. Their printed text is exactly what they compute.

    Under the squared error, the prediction is the intercept plus the weighted sum of the rules.
    Under the Poisson and gamma losses that sum is its logarithm, so each rule is a multiplier.

    Parameters
    ----------
    loss : {"squared_error", "poisson", "gamma"}, default="squared_error"
        "poisson" is for counts, with or without exposure. "gamma" is for amounts above 0 whose
        spread grows with their size, such as claims.
    max_rules, max_conditions, monotonic_cst, special, no_interaction, teacher
        As in `RampRulesClassifier`. With exposure, a teacher predicts per unit of it.
    l2, learning_rate, max_epochs, accelerator, verbose, random_state
        As in `RampRulesClassifier`. No setting depends on the target's unit.

    Attributes
    ----------
    rules_ : RuleSet
        The fitted model.
    history_ : list of dict
        Each fine-tuning epoch's losses and validation scores, before rounding.
    best_epoch_ : int or None
        The fine-tuning epoch that was kept, or None if the search found no rule.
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

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        max_rules: int = 32,
        max_conditions: int = 4,
        monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
        special: Mapping[str, Sequence[float]] | None = None,
        no_interaction: Sequence[str] | None = None,
        teacher: Any = "boosting",
        l2: float = 3.0,
        learning_rate: float = 0.03,
        max_epochs: int = 5,
        accelerator: str = "cpu",
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.loss = loss
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.monotonic_cst = monotonic_cst
        self.special = special
        self.no_interaction = no_interaction
        self.teacher = teacher
        self.l2 = l2
        self.learning_rate = learning_rate
        self.max_epochs = max_epochs
        self.accelerator = accelerator
        self.verbose = verbose
        self.random_state = random_state
