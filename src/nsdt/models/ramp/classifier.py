"""Ramp rules as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from nsdt.errors import InputError
from nsdt.limits import MAX_RULES
from nsdt.models.inputs import Inputs, Rows
from nsdt.models.ramp.network import RampNetwork
from nsdt.models.ramp.penalties import Penalties
from nsdt.models.ramp.pruning import prune
from nsdt.models.ramp.rounding import round_rules
from nsdt.models.ramp.sample import Sample, thinned
from nsdt.models.ramp.search import search
from nsdt.models.rule_model import RuleClassifier, tensors
from nsdt.models.settings import POSITIVE, Allowed, whole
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
    """A few weighted rules of straight ramps and crisp sets, whose printed text is the model.

    Args:
        max_rules: The most rules. Those that do not earn their place are dropped.
        max_conditions: The most conditions in a rule.
        monotonic_cst: 1 where the second class's probability must never fall as a feature rises,
            -1 where it must never rise, else 0: one per column, or a mapping from column names.
        l2: The penalty on rule weights: l2·w²/2 up to 1, and straight beyond. On a large table it
            rises as `max_rules` passes 32.
        learning_rate: AdamW's first rate in fine-tuning.
        max_epochs: The length of fine-tuning.
        class_weight: None keeps probabilities calibrated; "balanced", or a weight per label.
        accelerator: "cpu", "gpu" or "auto", for fine-tuning.
        verbose: Show a progress bar while fine-tuning.
        random_state: A seed.

    Attributes:
        rules_: The fitted model, a RuleSet.
        history_: Each fine-tuning epoch's losses and validation scores.
        best_epoch_: The fine-tuning epoch that was kept, or None.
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

    def _fit(self, inputs: Inputs, options: dict[str, Any]) -> None:
        rows, val = inputs.split()
        columns = learn_columns(rows.frame, n_bins=N_BINS)
        monotonic = _monotonic(self.monotonic_cst, columns)
        drawn = thinned(rows, MAX_SEARCH_ROWS, inputs.seed)
        n_effective = float(scale_to_effective_size(drawn.weight).sum())
        penalties = Penalties.for_size(self.l2, self.max_rules, len(rows), n_effective)
        l2 = penalties.l2
        rules, weights = search(
            Sample(drawn, columns),
            Sample(val, columns),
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
            self.history_, self.best_epoch_ = self._tune(network, rows, val, inputs.seed, options)
            rules, weights = network.tuned()
            rules = round_rules(rules, drawn.frame)
            rules, weights = prune(
                rules, weights, drawn, val, penalties=penalties, monotonic=monotonic
            )

        # Rows that we held out have done their job; the caller's X_val is never fitted.
        last = thinned(inputs.rows, MAX_FIT_ROWS, inputs.seed)
        unfitted = [Rule(weight, rule) for weight, rule in zip(weights[1:], rules, strict=True)]
        intercept, fitted = refit(
            weights[0], unfitted, last.frame, last.y, last.weight, l2=l2, monotonic=monotonic
        )
        # By the row, so that a refit on a smaller table is not shrunk harder.
        penalty = {"l2": self.l2, "l2_per_row": (l2 - self.l2) / len(inputs.rows)}
        self._set_rules(inputs, columns, intercept, fitted, monotonic=monotonic, **penalty)

    def _tune(
        self, network: RampNetwork, rows: Rows, val: Rows, seed: int, options: dict[str, Any]
    ) -> TrainingResult:
        rows = thinned(rows, MAX_FIT_ROWS, seed)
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


def _monotonic(constraints: Any, columns: Sequence[Column]) -> dict[str, int]:
    """Return the constrained columns' directions, by name."""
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
            raise InputError(f"{name!r} has no order to be monotonic in; give it as numbers")
    return {str(name): int(direction) for name, direction in constraints.items() if direction}
