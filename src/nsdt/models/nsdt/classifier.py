"""The paper's two models (arXiv:2305.04518) as scikit-learn classifiers."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from nsdt.errors import InputError
from nsdt.limits import MAX_BINS, MAX_RULES
from nsdt.models.inputs import Inputs
from nsdt.models.nsdt.calibration import calibrated
from nsdt.models.nsdt.decoding import compile_rules
from nsdt.models.nsdt.features import learn_features
from nsdt.models.nsdt.network import FuzzyRules
from nsdt.models.nsdt.nodes import build_graph
from nsdt.models.nsdt.regularizers import PHASED_IN, REGULARIZERS, Regularizer
from nsdt.models.nsdt.start import N_UNITS, start_from_tree
from nsdt.models.nsdt.tree import fit_cart, tree_paths
from nsdt.models.rule_model import RuleClassifier, log_odds, tensors
from nsdt.models.settings import NON_NEGATIVE, Allowed, one_of, whole
from nsdt.tabular.schema import BINNINGS, encode, learn_columns
from nsdt.training.batches import Batches, ShuffledBatches
from nsdt.training.module import Schedule
from nsdt.training.trainer import train

EPOCHS = {"tree": 12, "random": 24}  # a random start has the order of bins and levels to learn too


class NSDTClassifier(RuleClassifier):
    """A CART whose nodes become learned fuzzy operators. The rules through a node share it.

    Args:
        max_leaves: The most leaves of the tree, and so the most rules.
        min_leaf_rows: The fewest training rows in a leaf.
        n_bins: The most bins of a numeric feature.
        binning: "quantile", or the paper's "equal_width".
        start: "tree" starts each node as a soft copy of its split; the paper's is "random".
        set_per_branch: Give each branch of a categorical split a set of its own. The paper's NSDT
            shares one set between both. No effect on G-NSDT, whose rules share nothing.
        set_shift: Added to the logit of each unshared set condition at the start from the tree.
        d_embedding: The width of bin, level and threshold embeddings.
        d_hidden: The hidden width of the operators.
        regularizer_weight: The paper's λ, which scales all regularizers.
        regularizers: Changes to their weights, by name: `{"ranking": 0}` switches one off.
            A function as a key adds a regularizer.
        regularize_every: Apply the regularizers at every n-th step, with n times the weight.
        dropout: The share of rule outputs dropped in training.
        weight_decay: AdamW's L2 decay of the rule weights.
        learning_rate: AdamW's first rate, which falls to 0 along a cosine.
        batch_size: None makes 32 batches an epoch, of 64 to 4,096 rows.
        majority_ratio: The most rows of the larger class that an epoch draws per row of the
            smaller; they are weighted up to match. None takes all rows.
        max_epochs: The length of the schedule. None is 12 from the tree and 24 from random.
        patience: Stop after this many epochs without a better validation loss.
        class_weight: None, "balanced", or a weight per label.
        calibrate: Without class weights, shift and scale the log-odds to fit validation rows.
        accelerator: "cpu", "gpu" or "auto".
        verbose: Show a progress bar.
        random_state: A seed.

    Attributes:
        rules_: The fitted model, a RuleSet.
        history_: Each epoch's losses, penalties and validation scores.
        best_epoch_: The epoch that was kept, or None.
    """

    _generalized: ClassVar[bool] = False
    _allowed: ClassVar[dict[str, Allowed]] = {
        "max_leaves": whole(2, MAX_RULES),
        "min_leaf_rows": whole(1),
        "n_bins": whole(2, MAX_BINS),
        "binning": one_of(*BINNINGS),
        "start": one_of(*EPOCHS),
        "set_per_branch": one_of(False, True),
        "set_shift": NON_NEGATIVE,
        "d_embedding": whole(3),
        "d_hidden": whole(N_UNITS),
        "regularizer_weight": NON_NEGATIVE,
        "regularize_every": whole(1),
        "batch_size": whole(1).or_none(),
        "max_epochs": whole(1).or_none(),
    }

    def __init__(
        self,
        *,
        max_leaves: int = 128,
        min_leaf_rows: int = 5,
        n_bins: int = 24,
        binning: str = "quantile",
        start: str = "tree",
        set_per_branch: bool = False,
        set_shift: float = 2.0,
        d_embedding: int = 8,
        d_hidden: int = 16,
        regularizer_weight: float = 0.1,
        regularizers: Mapping[str | Regularizer, float] | None = None,
        regularize_every: int = 4,
        dropout: float = 0.0,
        weight_decay: float = 0.5,
        learning_rate: float = 0.01,
        batch_size: int | None = None,
        majority_ratio: float | None = 3.0,
        max_epochs: int | None = None,
        patience: int = 5,
        class_weight: Any = None,
        calibrate: bool = True,
        accelerator: str = "cpu",
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.max_leaves = max_leaves
        self.min_leaf_rows = min_leaf_rows
        self.n_bins = n_bins
        self.binning = binning
        self.start = start
        self.set_per_branch = set_per_branch
        self.set_shift = set_shift
        self.d_embedding = d_embedding
        self.d_hidden = d_hidden
        self.regularizer_weight = regularizer_weight
        self.regularizers = regularizers
        self.regularize_every = regularize_every
        self.dropout = dropout
        self.weight_decay = weight_decay
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.majority_ratio = majority_ratio
        self.max_epochs = max_epochs
        self.patience = patience
        self.class_weight = class_weight
        self.calibrate = calibrate
        self.accelerator = accelerator
        self.verbose = verbose
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        self._regularizer_weights()

    def _regularizer_weights(self) -> dict[Regularizer, float]:
        by_name: dict[Any, Regularizer] = {f.__name__: f for f in REGULARIZERS}
        weights, changes = dict(REGULARIZERS), self.regularizers or {}
        if not isinstance(changes, Mapping):
            raise InputError(f"regularizers must map names to weights, not {changes!r}")
        for key, weight in changes.items():
            regularizer = by_name.get(key, key)
            if not callable(regularizer):
                raise InputError(f"no regularizer is named {key!r}; choose from {list(by_name)}")
            if not NON_NEGATIVE.accepts(weight):
                raise InputError(f"{key}'s weight must be {NON_NEGATIVE.wording}, not {weight!r}")
            weights[regularizer] = weight
        scale = self.regularizer_weight
        return {function: scale * weight for function, weight in weights.items() if scale * weight}

    def _fit(self, inputs: Inputs, options: dict[str, Any]) -> None:
        rows, val = inputs.split()
        columns = learn_columns(rows.frame, n_bins=self.n_bins, binning=self.binning)
        codes = encode(rows.frame, columns)
        features = learn_features(columns, codes, rows.y, rows.weight)
        size = {"max_leaves": self.max_leaves, "min_leaf_rows": self.min_leaf_rows}
        paths = tree_paths(fit_cart(features, codes, rows.y, rows.weight, seed=inputs.seed, **size))
        if not paths:
            self.history_, self.best_epoch_ = [], None
            self._set_rules(inputs, columns, log_odds(inputs.rows), [])
            return

        graph = build_graph(
            features, paths, generalized=self._generalized, set_per_branch=self.set_per_branch
        )
        max_epochs = self.max_epochs or EPOCHS[self.start]
        phase_in_epochs = min(max_epochs, EPOCHS[self.start]) * 2 / 3
        network = FuzzyRules(
            graph,
            d_embedding=self.d_embedding,
            d_hidden=self.d_hidden,
            dropout=self.dropout,
            regularizers=self._regularizer_weights(),
            regularize_every=self.regularize_every,
            phase_in=phase_in_epochs / max_epochs,
        )
        if self.start == "tree":
            leaf_log_odds = [path.log_odds for path in paths]
            start_from_tree(network, graph, leaf_log_odds, log_odds(rows), set_shift=self.set_shift)

        used = [feature.column for feature in graph.features]
        slots = graph.slots(codes[:, [columns.index(column) for column in used]])
        batches = ShuffledBatches(
            *tensors(rows, slots),
            self.batch_size,
            seed=inputs.seed,
            majority_ratio=self.majority_ratio,
        )
        val_batches = Batches(*tensors(val, graph.slots(encode(val.frame, used))), 4096)
        # Soft sets and jagged curves can score better, so epochs before the phase-in would win.
        waits = not PHASED_IN.isdisjoint(network.regularizers)
        schedule = Schedule(
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            max_epochs=max_epochs,
            patience=self.patience,
            min_epochs=math.ceil(phase_in_epochs) + 2 if waits else 1,
        )
        self.history_, self.best_epoch_ = train(network, batches, val_batches, schedule, **options)
        intercept, rules = network.bias.item(), compile_rules(network, graph)
        if self.calibrate and self.class_weight is None and val is not rows:
            intercept, rules = calibrated(intercept, rules, val)
        self._set_rules(inputs, columns, intercept, rules)


class GNSDTClassifier(NSDTClassifier):
    """Generalized NSDT: each rule has thresholds of its own, and `gt` is an operator of its own.

    The arguments and attributes are those of NSDTClassifier.
    """

    _generalized: ClassVar[bool] = True
