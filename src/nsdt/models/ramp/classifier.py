"""Ramp rules as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags

from nsdt.errors import InputError
from nsdt.limits import MAX_RULES
from nsdt.models.inputs import Inputs, Rows
from nsdt.models.ramp.binned import BinnedRows, subsample
from nsdt.models.ramp.network import RampNetwork
from nsdt.models.ramp.penalties import Penalties
from nsdt.models.ramp.pruning import prune
from nsdt.models.ramp.rounding import round_rules
from nsdt.models.ramp.search import search
from nsdt.models.rule_model import RuleClassifier
from nsdt.models.settings import POSITIVE, Allowed, whole
from nsdt.models.tensors import tensors
from nsdt.rules.refit import refit
from nsdt.rules.rule import Rule
from nsdt.rules.weights import required_sign, scale_to_effective_size
from nsdt.tabular.columns import Column
from nsdt.tabular.frames import quote_all
from nsdt.tabular.schema import learn_columns
from nsdt.training.batches import Batches, ShuffledBatches
from nsdt.training.module import Schedule
from nsdt.training.trainer import TrainingResult, train

N_BINS = 32
MAX_SEARCH_ROWS = 60_000
MAX_FIT_ROWS = 200_000


class RampRulesClassifier(RuleClassifier):
    """A small additive model of rules whose printed text is exactly what it computes.

    A rule is a product of conditions: linear ramps on numeric features, and sets of levels on
    categorical ones. The log-odds are the intercept plus the weighted sum of the rules. Rules are
    found by a greedy search, fine-tuned by gradient descent, rounded and pruned.

    Parameters
    ----------
    max_rules : int, default=32
        The maximum number of rules. Small tables get fewer.
    max_conditions : int, default=4
        The maximum number of conditions in a rule.
    monotonic_cst : dict or array-like of shape (n_features,), default=None
        Monotonic constraints on numeric features, by name or by position: 1 if the probability of
        the second class must never fall as the feature rises, -1 if it must never rise, 0 for none.
    l2 : float, default=3.0
        The strength of the Huber penalty on each rule weight w: `l2 * w**2 / 2` up to 1, and linear
        beyond. On a large table, it is raised when `max_rules` is above 32.
    learning_rate : float, default=0.03
        AdamW's initial learning rate in fine-tuning.
    max_epochs : int, default=5
        The number of fine-tuning epochs.
    class_weight : dict or "balanced", default=None
        A weight per label. Only None keeps the probabilities calibrated.
    accelerator : {"cpu", "gpu", "auto"}, default="cpu"
        Where to fine-tune. "auto" is CUDA if it works, and otherwise the CPU.
    verbose : bool, default=False
        Whether to show a progress bar while fine-tuning.
    random_state : int or RandomState, default=None
        Seeds the validation split, the search and fine-tuning.

    Attributes
    ----------
    rules_ : RuleSet
        The fitted model.
    history_ : list of dict
        Each fine-tuning epoch's losses and validation scores, before rounding and pruning.
    best_epoch_ : int or None
        The fine-tuning epoch that was kept, or None if the search found no rule.
    classes_ : ndarray of shape (2,)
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

    _allowed: ClassVar[dict[str, Allowed]] = {
        "max_rules": whole(1, MAX_RULES),
        "max_conditions": whole(1),
        "l2": POSITIVE,
    }

    def __init__(
        self,
        *,
        max_rules: int = 32,
        max_conditions: int = 4,
        monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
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
        self.l2 = l2
        self.learning_rate = learning_rate
        self.max_epochs = max_epochs
        self.class_weight = class_weight
        self.accelerator = accelerator
        self.verbose = verbose
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _fit(self, inputs: Inputs, options: dict[str, Any]) -> None:
        rows, val = inputs.split()
        columns = learn_columns(rows.frame, n_bins=N_BINS)
        monotonic = _directions_by_name(self.monotonic_cst, columns)
        search_rows = subsample(rows, MAX_SEARCH_ROWS, inputs.seed)
        n_effective = float(scale_to_effective_size(search_rows.weight).sum())
        penalties = Penalties.for_size(self.l2, self.max_rules, len(rows), n_effective)
        l2 = penalties.l2
        rules, weights = search(
            BinnedRows(search_rows, columns),
            BinnedRows(val, columns),
            max_rules=self.max_rules,
            max_conditions=self.max_conditions,
            penalties=penalties,
            monotonic=monotonic,
            seed=inputs.seed,
        )
        self.history_, self.best_epoch_ = [], None
        if rules:
            signs = [required_sign(rule, monotonic) for rule in rules]
            network = RampNetwork(rules, weights, signs, l2 / n_effective)
            self.history_, self.best_epoch_ = self._fine_tune(
                network, rows, val, inputs.seed, options
            )
            rules, weights = network.to_rules()
            rules = round_rules(rules, search_rows.frame)
            rules, weights = prune(
                rules, weights, search_rows, val, penalties=penalties, monotonic=monotonic
            )

        # The final weights use the held-out rows too, but never the caller's X_val.
        all_rows = subsample(inputs.rows, MAX_FIT_ROWS, inputs.seed)
        unfitted = [Rule(weight, rule) for weight, rule in zip(weights[1:], rules, strict=True)]
        intercept, fitted = refit(
            weights[0],
            unfitted,
            all_rows.frame,
            all_rows.y,
            all_rows.weight,
            objective=inputs.objective,
            l2=l2,
            monotonic=monotonic,
        )
        # The increase of l2 is stored per row, so a refit on fewer rows is not shrunk more.
        penalty = {"l2": self.l2, "l2_per_row": (l2 - self.l2) / len(inputs.rows)}
        self._set_rules(inputs, columns, intercept, fitted, monotonic=monotonic, **penalty)

    def _fine_tune(
        self, network: RampNetwork, rows: Rows, val: Rows, seed: int, options: dict[str, Any]
    ) -> TrainingResult:
        rows = subsample(rows, MAX_FIT_ROWS, seed)
        batches = ShuffledBatches(
            *tensors(rows, *network.inputs(rows.frame)), None, seed=seed, majority_ratio=3
        )
        val_batches = Batches(*tensors(val, *network.inputs(val.frame)), 2048)
        schedule = Schedule(
            learning_rate=self.learning_rate,
            weight_decay=0.0,
            max_epochs=self.max_epochs,
            patience=self.max_epochs,
        )
        return train(network, batches, val_batches, schedule, **options)


def _directions_by_name(constraints: Any, columns: Sequence[Column]) -> dict[str, int]:
    """Check `monotonic_cst`, and return 1 or -1 for each constrained column."""
    names = [column.name for column in columns]
    if constraints is None:
        return {}
    if not isinstance(constraints, Mapping):
        if np.shape(constraints) != (len(names),):
            raise InputError(
                f"monotonic_cst must map names to -1, 0 or 1, or list one for each of the "
                f"{len(names)} columns, not {constraints!r}"
            )
        constraints = dict(zip(names, constraints, strict=True))
    if unknown := [name for name in constraints if str(name) not in names]:
        raise InputError(f"monotonic_cst names {quote_all(unknown)}, which X does not have")
    for name, direction in constraints.items():
        if direction not in (-1, 0, 1):
            raise InputError(f"monotonic_cst must be -1, 0 or 1 for {name!r}, not {direction!r}")
        if direction and columns[names.index(str(name))].type != "numeric":
            raise InputError(
                f"{name!r} is categorical and has no order; give it as numbers, or drop it from "
                "monotonic_cst"
            )
    return {str(name): int(direction) for name, direction in constraints.items() if direction}
