"""Fitting the paper's models: grow a tree, make its splits fuzzy, train them, read the rules."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from nsdt.errors import InputError
from nsdt.limits import MAX_BINS, MAX_RULES
from nsdt.models.inputs import Inputs
from nsdt.models.nsdt.calibration import shift_and_scale
from nsdt.models.nsdt.decoding import compile_rules
from nsdt.models.nsdt.features import learn_features
from nsdt.models.nsdt.initialization import N_COMPARISON_UNITS, initialize_from_tree
from nsdt.models.nsdt.memory import check_network_memory, check_tree_memory
from nsdt.models.nsdt.network import FuzzyRules
from nsdt.models.nsdt.nodes import Graph, build_graph
from nsdt.models.nsdt.tree import fit_cart, tree_paths
from nsdt.models.regularizers import PHASED_IN, REGULARIZERS, Regularizer
from nsdt.models.rule_model import RuleClassifier, RuleEstimator, RuleRegressor
from nsdt.models.settings import NON_NEGATIVE, Allowed, one_of, whole
from nsdt.models.tensors import tensors
from nsdt.models.training.batches import MAX_BATCH_SIZE, Batches, ShuffledBatches
from nsdt.models.training.module import Schedule
from nsdt.models.training.trainer import train
from nsdt.rules.rule import per_output
from nsdt.ruleset import RuleSet
from nsdt.table.objectives import Objective
from nsdt.table.schema import BINNINGS, MIN_SHARED_ROWS, encode, learn_columns

EPOCHS = {"tree": 12, "random": 24}  # a random start must also learn the order of the bins
VAL_BATCH_SIZE = 4096


class FuzzyTreeEstimator(RuleEstimator):
    """The classifiers and the regressor document these settings, and set them."""

    max_leaves: int
    min_leaf_rows: int
    n_bins: int
    binning: str
    start: str
    set_per_branch = False
    set_shift: float
    d_embedding: int
    d_hidden: int
    regularizer_weight: float
    regularizers: Mapping[str | Regularizer, float] | None
    regularize_every: int
    dropout: float
    weight_decay: float
    learning_rate: float
    batch_size: int | None
    majority_ratio: float | None = None
    max_epochs: int | None
    patience: int
    calibrate: bool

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
        "d_hidden": whole(N_COMPARISON_UNITS),
        "regularizer_weight": NON_NEGATIVE,
        "regularize_every": whole(1),
        "batch_size": whole(1).or_none(),
        "max_epochs": whole(1).or_none(),
    }

    def check_settings(self) -> None:
        super().check_settings()
        self._regularizer_weights()

    def _regularizer_weights(self) -> dict[Regularizer, float]:
        """Return the final weight of each regularizer that is switched on."""
        changes = self.regularizers or {}
        if not isinstance(changes, Mapping):
            raise InputError(f"regularizers must map names to weights, not {changes!r}")
        by_name: dict[Any, Regularizer] = {f.__name__: f for f in REGULARIZERS}
        weights = dict(REGULARIZERS)
        for key, weight in changes.items():
            regularizer = by_name.get(key, key)
            if not callable(regularizer):
                raise InputError(f"no regularizer is named {key!r}; choose from {list(by_name)}")
            if not NON_NEGATIVE.accepts(weight):
                raise InputError(f"{key}'s weight must be {NON_NEGATIVE.wording}, not {weight!r}")
            weights[regularizer] = weight
        scaled = {f: self.regularizer_weight * weight for f, weight in weights.items()}
        return {regularizer: weight for regularizer, weight in scaled.items() if weight > 0}

    def _calibrates(self) -> bool:
        return self.calibrate

    def _fit(self, inputs: Inputs, options: dict[str, Any]) -> None:
        rows, val, scale = inputs.standardized_split()
        check_tree_memory(rows, inputs.objective.n_outputs)
        objective, targets = inputs.objective, inputs.objective.targets(rows.y)
        columns = learn_columns(
            rows.frame, n_bins=self.n_bins, binning=self.binning, min_level_rows=MIN_SHARED_ROWS
        )
        codes = encode(rows.frame, columns)
        features = learn_features(columns, codes, targets, rows.weight)
        cart = fit_cart(
            features,
            codes,
            rows.y,
            rows.weight,
            objective=objective,
            max_leaves=self.max_leaves,
            min_leaf_rows=self.min_leaf_rows,
            seed=inputs.seed,
        )
        paths = tree_paths(cart, objective)
        if not paths:
            self.history_, self.best_epoch_ = [], None
            constant = objective.constant(objective.targets(inputs.rows.y), inputs.rows.weight)
            self._set_rules(inputs, columns, per_output(constant), [])
            return

        graph = build_graph(
            features, paths, generalized=self._generalized, set_per_branch=self.set_per_branch
        )
        batch_rows = min(len(rows), self.batch_size or MAX_BATCH_SIZE)
        check_network_memory(graph, batch_rows, self.d_embedding, self.d_hidden)
        network, schedule = self._network_and_schedule(graph, objective)
        if self.start == "tree":
            leaves = np.array([path.scores for path in paths])
            prior = objective.constant(targets, rows.weight)
            initialize_from_tree(network, graph, leaves, prior, set_shift=self.set_shift)

        used = [feature.column for feature in graph.features]
        tokens = graph.tokens(codes[:, [columns.index(column) for column in used]])
        batches = ShuffledBatches(
            *tensors(rows, tokens),
            self.batch_size,
            seed=inputs.seed,
            majority_ratio=self.majority_ratio,
        )
        val_tokens = graph.tokens(encode(val.frame, used))
        val_batches = Batches(*tensors(val, val_tokens), VAL_BATCH_SIZE)
        self.history_, self.best_epoch_ = train(network, batches, val_batches, schedule, **options)

        intercept, rules = per_output(network.bias.numpy(force=True)), compile_rules(network, graph)
        model = RuleSet(columns, rows.target.name, (), intercept, tuple(rules))
        if self._calibrates() and val is not rows:
            scores = np.atleast_2d(model.decision_function(val.frame).T)
            fitted = shift_and_scale(objective, scores, objective.targets(val.y), val.weight)
            model = _rescaled(model, *fitted)
        model = _rescaled(model, *scale)
        self._set_rules(inputs, columns, model.intercept, model.rules)

    def _network_and_schedule(
        self, graph: Graph, objective: Objective
    ) -> tuple[FuzzyRules, Schedule]:
        max_epochs = self.max_epochs or EPOCHS[self.start]
        phase_in_epochs = min(max_epochs, EPOCHS[self.start]) * 2 / 3
        regularizers = self._regularizer_weights()
        network = FuzzyRules(
            graph,
            objective,
            d_embedding=self.d_embedding,
            d_hidden=self.d_hidden,
            dropout=self.dropout,
            regularizers=regularizers,
            regularize_every=self.regularize_every,
            phase_in=phase_in_epochs / max_epochs,
        )
        # An epoch before the phase-in ends often has the lowest validation loss, but its nodes are
        # not valid yet, so it must not be kept.
        min_epochs = 1
        if any(regularizer in PHASED_IN for regularizer in regularizers):
            min_epochs = math.ceil(phase_in_epochs) + 2
        schedule = Schedule(
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            max_epochs=max_epochs,
            patience=self.patience,
            min_epochs=min_epochs,
        )
        return network, schedule


def _rescaled(model: RuleSet, shift: float, scale: float) -> RuleSet:
    """Return the model whose scores are `shift + scale` times this one's."""
    return replace(
        model,
        intercept=per_output(np.atleast_1d(model.intercept) * scale + shift),
        rules=tuple(replace(rule, weight=per_output(rule.weights * scale)) for rule in model),
    )


class NSDTClassifier(FuzzyTreeEstimator, RuleClassifier):
    """Neural Symbolic Decision Tree: a CART whose splits become learned fuzzy operators.

    Each path from the root to a leaf is a rule, and the log-odds are a weighted sum of the rules.
    The rules that pass through a node share its threshold. With more than two classes, each rule
    has one weight per class.

    Parameters
    ----------
    max_leaves : int, default=128
        The maximum number of leaves of the tree, and so of rules.
    min_leaf_rows : int, default=5
        The minimum number of training rows in a leaf.
    n_bins : int, default=24
        The maximum number of bins of a numeric feature.
    binning : {"quantile", "equal_width"}, default="quantile"
        How to bin numeric features. The paper uses equal widths.
    start : {"tree", "random"}, default="tree"
        "tree" initializes each node as a soft copy of its split. The paper's is "random".
    set_per_branch : bool, default=False
        Whether each branch of a categorical split learns a set of its own. In the paper, both
        share one.
    set_shift : float, default=2.0
        Added to the initial logit of each set condition, with `set_per_branch` and `start="tree"`.
    d_embedding : int, default=8
        The size of the embeddings of bins, levels and thresholds.
    d_hidden : int, default=16
        The size of each operator's hidden layer.
    regularizer_weight : float, default=0.1
        The paper's λ, which scales all regularizers.
    regularizers : dict, default=None
        Changes to the regularizers' weights. A key is the name of one of the paper's, as in
        `{"ranking": 0}`, or a callable to add, which maps `Operators` to a scalar tensor.
    regularize_every : int, default=4
        Apply the regularizers at every n-th step, with n times their weight.
    dropout : float, default=0.0
        The dropout rate of the rule outputs.
    weight_decay : float, default=0.5
        AdamW's weight decay, on the rule weights only.
    learning_rate : float, default=0.01
        AdamW's initial learning rate, which decays to 0 along a cosine.
    batch_size : int, default=None
        None makes 32 batches an epoch, of 64 to 4,096 rows each.
    majority_ratio : float or None, default=3.0
        Each epoch undersamples the largest class to this many rows per row of the others, though
        not below 4,096, and reweights them. None uses all rows.
    max_epochs : int, default=None
        None is 12 with `start="tree"` and 24 with `start="random"`.
    patience : int, default=5
        Stop after this many epochs without a lower validation loss.
    class_weight : dict or "balanced", default=None
        A weight per label.
    calibrate : bool, default=True
        Whether to shift and scale the scores to fit the validation rows. This is skipped when
        `class_weight` is set.
    accelerator : {"cpu", "gpu", "auto"}, default="cpu"
        Where to train. "auto" is CUDA if it works, and otherwise the CPU.
    verbose : bool, default=False
        Whether to show a progress bar.
    random_state : int or RandomState, default=None
        Seeds the validation split, the tree and training.

    Attributes
    ----------
    rules_ : RuleSet
        The fitted model.
    history_ : list of dict
        Each epoch's losses, penalties and validation scores, before calibration.
    best_epoch_ : int or None
        The epoch that was kept, or None if the tree found no split.
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all strings.

    Examples
    --------
    >>> import pandas as pd
    >>> from nsdt import NSDTClassifier
    >>> X = pd.DataFrame({"age": range(20, 80), "plan": ["basic", "plus", "trial"] * 20})
    >>> y = X["age"] >= 50
    >>> model = NSDTClassifier(max_leaves=4, random_state=0).fit(X, y)
    >>> model.predict(pd.DataFrame({"age": [30, 70], "plan": "plus"})).tolist()
    [False, True]
    >>> len(model.rules_)
    2
    """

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

    def _calibrates(self) -> bool:
        return self.calibrate and self.class_weight is None


class GNSDTClassifier(NSDTClassifier):
    """Generalized NSDT, in which each rule learns its own thresholds and sets.

    It starts from the same tree as `NSDTClassifier`, but its rules share no node, and `>` is a
    learned operator of its own instead of the complement of `≤`.

    Parameters
    ----------
    max_leaves : int, default=128
        The maximum number of leaves of the tree, and so of rules.
    min_leaf_rows : int, default=5
        The minimum number of training rows in a leaf.
    n_bins : int, default=24
        The maximum number of bins of a numeric feature.
    binning : {"quantile", "equal_width"}, default="quantile"
        How to bin numeric features. The paper uses equal widths.
    start : {"tree", "random"}, default="tree"
        "tree" initializes each node as a soft copy of its split. The paper's is "random".
    set_per_branch : bool, default=False
        Has no effect here, since every rule has its own sets.
    set_shift : float, default=2.0
        Added to the initial logit of each set condition, with `start="tree"`. A set that starts
        too true can learn to be always true, which shortens its rule.
    d_embedding : int, default=8
        The size of the embeddings of bins, levels and thresholds.
    d_hidden : int, default=16
        The size of each operator's hidden layer.
    regularizer_weight : float, default=0.1
        The paper's λ, which scales all regularizers.
    regularizers : dict, default=None
        Changes to the regularizers' weights. A key is the name of one of the paper's, as in
        `{"ranking": 0}`, or a callable to add, which maps `Operators` to a scalar tensor.
    regularize_every : int, default=4
        Apply the regularizers at every n-th step, with n times their weight.
    dropout : float, default=0.0
        The dropout rate of the rule outputs.
    weight_decay : float, default=0.5
        AdamW's weight decay, on the rule weights only.
    learning_rate : float, default=0.01
        AdamW's initial learning rate, which decays to 0 along a cosine.
    batch_size : int, default=None
        None makes 32 batches an epoch, of 64 to 4,096 rows each.
    majority_ratio : float or None, default=3.0
        Each epoch undersamples the largest class to this many rows per row of the others, though
        not below 4,096, and reweights them. None uses all rows.
    max_epochs : int, default=None
        None is 12 with `start="tree"` and 24 with `start="random"`.
    patience : int, default=5
        Stop after this many epochs without a lower validation loss.
    class_weight : dict or "balanced", default=None
        A weight per label.
    calibrate : bool, default=True
        Whether to shift and scale the scores to fit the validation rows. This is skipped when
        `class_weight` is set.
    accelerator : {"cpu", "gpu", "auto"}, default="cpu"
        Where to train. "auto" is CUDA if it works, and otherwise the CPU.
    verbose : bool, default=False
        Whether to show a progress bar.
    random_state : int or RandomState, default=None
        Seeds the validation split, the tree and training.

    Attributes
    ----------
    rules_ : RuleSet
        The fitted model.
    history_ : list of dict
        Each epoch's losses, penalties and validation scores, before calibration.
    best_epoch_ : int or None
        The epoch that was kept, or None if the tree found no split.
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all strings.

    Examples
    --------
    >>> import pandas as pd
    >>> from nsdt import GNSDTClassifier
    >>> X = pd.DataFrame({"age": range(20, 80), "plan": ["basic", "plus", "trial"] * 20})
    >>> y = X["age"] >= 50
    >>> model = GNSDTClassifier(max_leaves=4, random_state=0).fit(X, y)
    >>> model.predict(pd.DataFrame({"age": [30, 70], "plan": "plus"})).tolist()
    [False, True]
    >>> len(model.rules_)
    2
    """

    _generalized: ClassVar[bool] = True


class GNSDTRegressor(FuzzyTreeEstimator, RuleRegressor):
    """Generalized NSDT that starts from a regression tree.

    Each path from the root to a leaf is a rule, which learns its own thresholds and sets. The
    prediction, or its log, is a weighted sum of the rules.

    Parameters
    ----------
    loss : {"squared_error", "poisson", "gamma"}, default="squared_error"
        With "poisson", for counts, and "gamma", for positive amounts, each rule multiplies the
        prediction.
    max_leaves : int, default=128
        The maximum number of leaves of the tree, and so of rules.
    min_leaf_rows : int, default=5
        The minimum number of training rows in a leaf.
    n_bins : int, default=24
        The maximum number of bins of a numeric feature.
    binning : {"quantile", "equal_width"}, default="quantile"
        How to bin numeric features. The paper uses equal widths.
    start : {"tree", "random"}, default="tree"
        "tree" initializes each node as a soft copy of its split. The paper's is "random".
    set_shift : float, default=2.0
        Added to the initial logit of each set condition, with `start="tree"`. A set that starts
        too true can learn to be always true, which shortens its rule.
    d_embedding : int, default=8
        The size of the embeddings of bins, levels and thresholds.
    d_hidden : int, default=16
        The size of each operator's hidden layer.
    regularizer_weight : float, default=0.1
        The paper's λ, which scales all regularizers.
    regularizers : dict, default=None
        Changes to the regularizers' weights. A key is the name of one of the paper's, as in
        `{"ranking": 0}`, or a callable to add, which maps `Operators` to a scalar tensor.
    regularize_every : int, default=4
        Apply the regularizers at every n-th step, with n times their weight.
    dropout : float, default=0.0
        The dropout rate of the rule outputs.
    weight_decay : float, default=0.5
        AdamW's weight decay, on the rule weights only.
    learning_rate : float, default=0.01
        AdamW's initial learning rate, which decays to 0 along a cosine.
    batch_size : int, default=None
        None makes 32 batches an epoch, of 64 to 4,096 rows each.
    max_epochs : int, default=None
        None is 12 with `start="tree"` and 24 with `start="random"`.
    patience : int, default=5
        Stop after this many epochs without a lower validation loss.
    calibrate : bool, default=True
        Whether to shift and scale the scores to fit the validation rows.
    accelerator : {"cpu", "gpu", "auto"}, default="cpu"
        Where to train. "auto" is CUDA if it works, and otherwise the CPU.
    verbose : bool, default=False
        Whether to show a progress bar.
    random_state : int or RandomState, default=None
        Seeds the validation split, the tree and training.

    Attributes
    ----------
    rules_ : RuleSet
        The fitted model.
    history_ : list of dict
        Each epoch's losses, penalties and validation scores, before calibration. The losses are
        those of the standardized target.
    best_epoch_ : int or None
        The epoch that was kept, or None if the tree found no split.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all strings.

    Examples
    --------
    >>> import pandas as pd
    >>> from nsdt import GNSDTRegressor
    >>> X = pd.DataFrame({"plan": ["basic", "plus"] * 200})
    >>> years = pd.Series([1.0, 1.0, 2.0, 2.0] * 100)
    >>> claims = X["plan"].map({"basic": 1, "plus": 3}) * years
    >>> model = GNSDTRegressor(loss="poisson", random_state=0).fit(X, claims, exposure=years)
    >>> model.predict(X[:2]).round(1).tolist()  # claims a year
    [1.0, 3.0]
    """

    _generalized: ClassVar[bool] = True

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        max_leaves: int = 128,
        min_leaf_rows: int = 5,
        n_bins: int = 24,
        binning: str = "quantile",
        start: str = "tree",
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
        max_epochs: int | None = None,
        patience: int = 5,
        calibrate: bool = True,
        accelerator: str = "cpu",
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.loss = loss
        self.max_leaves = max_leaves
        self.min_leaf_rows = min_leaf_rows
        self.n_bins = n_bins
        self.binning = binning
        self.start = start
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
        self.max_epochs = max_epochs
        self.patience = patience
        self.calibrate = calibrate
        self.accelerator = accelerator
        self.verbose = verbose
        self.random_state = random_state
