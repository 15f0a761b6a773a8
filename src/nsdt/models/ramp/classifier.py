"""Ramp rules as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from typing import Any

from nsdt.models.ramp.estimator import RampRulesEstimator
from nsdt.models.rule_model import RuleClassifier


class RampRulesClassifier(RampRulesEstimator, RuleClassifier):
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
