"""Ramp rules as a scikit-learn regressor."""

from collections.abc import Mapping, Sequence
from typing import Any

from nsdt.models.ramp.estimator import RampRulesEstimator
from nsdt.models.rule_model import RuleRegressor


class RampRulesRegressor(RampRulesEstimator, RuleRegressor):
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
