"""Fitting the paper's models: grow rules, make them fuzzy, train them, and compile them (3.4)."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np
import torch

from nsdt.errors import InputError
from nsdt.fitting.glm import scale_to_effective_size
from nsdt.limits import MAX_BINS, MAX_RULES, check_memory
from nsdt.models.base import EpochEstimator, NeuralClassifier, NeuralRegressor
from nsdt.models.inputs import Inputs
from nsdt.models.nsdt import start as starts
from nsdt.models.nsdt.graph import Feature, Graph, build_graph, learn_features
from nsdt.models.nsdt.initialization import N_COMPARISON_UNITS, initialize
from nsdt.models.nsdt.network import FuzzyRules
from nsdt.models.nsdt.operators import operator_builder
from nsdt.models.regularizers import PHASED_IN, Regularizer, with_changes
from nsdt.models.rule_model import RuleClassifier, RuleEstimator, RuleRegressor
from nsdt.models.settings import (
    MODULE_CLASS,
    NON_NEGATIVE,
    Allowed,
    one_of,
    whole,
)
from nsdt.models.training.batches import MAX_BATCH_SIZE, Batches, ShuffledBatches, tensors
from nsdt.models.training.module import Schedule, score_unit
from nsdt.models.training.trainer import train
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import per_output
from nsdt.rules.scoring import TNORMS, TNorm
from nsdt.table.columns import Codes, Floats
from nsdt.table.objectives import Objective, Scale
from nsdt.table.rows import Rows
from nsdt.table.schema import BINNINGS, MIN_SHARED_ROWS, encode, learn_columns

N_EPOCHS, N_RANDOM_EPOCHS = 12, 24  # a random start must also learn the order of the bins
VAL_BATCH_SIZE = 4096
N_CHECKED_ROWS = 512
CHECK_TOLERANCE = 1e-4  # of the sum of the weights' sizes; the network computes in float32

# Ridge penalties on calibration's shift and (scale − 1), so that few validation rows change little.
RIDGE = np.array([30.0, 10.0])
N_NEWTON_STEPS = 10
MAX_STEP = 0.3
MIN_SCALE = 0.1  # a positive scale keeps the ranking of the rows

START = Allowed(
    "'tree', 'random', 'boosting', a RuleSet, rules as text or a path",
    lambda value: isinstance(value, str | os.PathLike | RuleModel),
)


@dataclass(kw_only=True, repr=False, eq=False)
class FuzzyTreeEstimator(RuleEstimator, EpochEstimator):
    """The fit of all four estimators. `NSDTClassifier` documents the settings."""

    start: Annotated[Any, START] = "tree"
    tnorm: Annotated[TNorm, one_of(*TNORMS)] = "product"
    operator: Annotated[Any, MODULE_CLASS] = "mlp"
    max_leaves: Annotated[int, whole(2, MAX_RULES)] = 128
    leaves_per_tree: Annotated[int, whole(2)] = 4
    min_leaf_rows: Annotated[int, whole(1)] = 5
    n_bins: Annotated[int, whole(2, MAX_BINS)] = 24
    binning: Annotated[str, one_of(*BINNINGS)] = "quantile"
    set_shift: Annotated[float, NON_NEGATIVE] = 2.0
    d_embedding: Annotated[int, whole(3)] = 8
    d_hidden: Annotated[int, whole(N_COMPARISON_UNITS)] = 16
    regularizer_weight: Annotated[float, NON_NEGATIVE] = 0.1
    regularizers: Mapping[str | Regularizer, float] | None = None
    regularize_every: Annotated[int, whole(1)] = 4
    dropout: float = 0.0
    weight_decay: float = 0.5
    learning_rate: float = 0.01
    batch_size: Annotated[int | None, whole(1).or_none()] = None
    max_epochs: Annotated[int | None, whole(1).or_none()] = None
    patience: int = 5
    calibrate: bool = True

    _generalized: ClassVar[bool] = False

    def check_settings(self) -> None:
        super().check_settings()
        with_changes(self.regularizers)
        operator_builder(self.operator, self.d_embedding, self.d_hidden)

    def _fit_network(self, inputs: Inputs, options: dict[str, Any]) -> None:
        rows, val, scale = inputs.standardized_split()
        objective = inputs.objective
        features, codes, start = self._first_rules(rows, scale, inputs.seed)
        columns = tuple(feature.column for feature in features)
        self.network_: FuzzyRules | None = None
        if not start.paths:
            self.history_: list[dict[str, float]] = []
            self.best_epoch_: int | None = None
            constant = objective.constant(objective.targets(inputs.rows.y), inputs.rows.weight)
            self._set_rules(inputs, columns, per_output(constant), [], self.tnorm)
            return

        set_per_branch = getattr(self, "set_per_branch", False)
        graph = build_graph(
            features, start.paths, generalized=self._generalized, set_per_branch=set_per_branch
        )
        self._check_network_memory(graph, len(rows))
        network, schedule = self._network_and_schedule(graph, objective)
        network.unit = score_unit(rows)
        if self.start != "random":
            initialize(network, start, set_shift=self.set_shift)

        used = [feature.column for feature in graph.features]
        tokens = graph.tokens(codes[:, [columns.index(column) for column in used]])
        batches = ShuffledBatches(
            *tensors(rows, tokens),
            self.batch_size,
            seed=inputs.seed,
            majority_ratio=getattr(self, "majority_ratio", None),
        )
        val_batches = Batches(*tensors(val, graph.tokens(encode(val.frame, used))), VAL_BATCH_SIZE)
        self.history_, self.best_epoch_ = train(network, batches, val_batches, schedule, **options)
        self.network_ = network

        intercept, rules = per_output(network.bias.numpy(force=True)), network.compile_rules()
        model = RuleModel(columns, rows.target.name, (), intercept, tuple(rules), tnorm=self.tnorm)
        _check_compiled(model, network, rows, tokens)
        model = _rescaled(model, 0.0, network.unit)
        if self.calibrate and not rows.target.class_weights and val is not rows:
            scores = np.atleast_2d(model.decision_function(val.frame).T)
            targets = objective.targets(val.y)
            fitted = shift_and_scale(objective, scores, targets, val.weight, network.unit)
            model = _rescaled(model, *fitted)
        model = _rescaled(model, *scale)
        self._set_rules(inputs, columns, model.intercept, model.rules, self.tnorm)

    def _first_rules(
        self, rows: Rows, scale: Scale, seed: int
    ) -> tuple[list[Feature], Codes, starts.Start]:
        """Bin the columns, and return them with the (n_rows, n_columns) codes and the start."""
        n_rows, n_columns = rows.frame.shape
        n_ranks, n_targets = (
            min(n_rows, starts.MAX_TREE_ROWS) * n_columns,
            n_rows * rows.objective.n_outputs,
        )
        way_out = "use fewer rows or columns, or merge any rare classes"
        check_memory(n_rows * n_columns + 4 * n_ranks + 8 * n_targets, way_out)

        columns = learn_columns(
            rows.frame, n_bins=self.n_bins, binning=self.binning, min_level_rows=MIN_SHARED_ROWS
        )
        given = None
        if self.start not in starts.STARTS:
            given = starts.read_given(self.start, columns, rows)
            columns = tuple(starts.with_given_thresholds(c, given, rows) for c in columns)
        codes = encode(rows.frame, columns)
        features = learn_features(columns, codes, rows.objective.targets(rows.y), rows.weight)

        sizes = {"max_leaves": self.max_leaves, "min_leaf_rows": self.min_leaf_rows}
        if given is not None:
            start = starts.from_given(features, codes, rows, given, scale=scale, seed=seed)
        elif self.start == "boosting":
            sizes["leaves_per_tree"] = self.leaves_per_tree
            start = starts.from_boosting(features, codes, rows, **sizes, seed=seed)
        else:
            start = starts.from_tree(features, codes, rows, **sizes, seed=seed)
        return features, codes, start

    def _check_network_memory(self, graph: Graph, n_rows: int) -> None:
        """Each number is held in float32, as a value and as a gradient. The estimate errs low."""
        rule_outputs = min(n_rows, self.batch_size or MAX_BATCH_SIZE) * graph.n_rules
        tables = int(graph.token_offsets[-1]) * (graph.n_rules + self.d_embedding)
        n_numbers = rule_outputs + len(graph.pairs) * self.d_hidden + tables
        check_memory(8 * n_numbers, "lower batch_size, d_embedding, max_leaves or d_hidden")

    def _network_and_schedule(
        self, graph: Graph, objective: Objective
    ) -> tuple[FuzzyRules, Schedule]:
        usual_epochs = N_RANDOM_EPOCHS if self.start == "random" else N_EPOCHS
        max_epochs = self.max_epochs or usual_epochs
        phase_in_epochs = min(max_epochs, usual_epochs) * 2 / 3
        weights = with_changes(self.regularizers).items()
        regularizers = {f: w for f, weight in weights if (w := self.regularizer_weight * weight)}
        network = FuzzyRules(
            graph,
            objective,
            d_embedding=self.d_embedding,
            operator=operator_builder(self.operator, self.d_embedding, self.d_hidden),
            tnorm=self.tnorm,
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


@torch.no_grad()
def _check_compiled(model: RuleModel, network: FuzzyRules, rows: Rows, tokens: np.ndarray) -> None:
    """Raise an error unless the rules score some training rows as the network does."""
    checked = slice(None, None, math.ceil(len(rows) / N_CHECKED_ROWS))
    expected = network(torch.from_numpy(tokens[checked].copy())).numpy()
    gap = np.abs(model.decision_function(rows.frame.iloc[checked]) - expected).max()
    if not gap <= CHECK_TOLERANCE * float(network.weights.abs().sum() + network.bias.abs().sum()):
        raise InputError(
            f"the compiled rules differ from the trained network, by up to {gap:.3g} in a score, "
            f"so they would not be the model that was trained. They join each rule's truths by "
            f"tnorm={model.tnorm!r}: set tnorm or operator instead of changing the network's "
            "forward, and keep an operator deterministic outside training"
        )


def shift_and_scale(
    objective: Objective, scores: Floats, targets: Floats, weight: Floats, unit: float = 1.0
) -> tuple[float, float]:
    """Return what makes `shift + scale * scores` fit the (n_outputs, n_rows) targets best.

    This is Platt scaling: weight decay and a short schedule leave the scores too close to 0. The
    softmax ignores a shift of all its scores, so for many classes it is temperature scaling.
    """
    design = np.array([np.full(scores.size, unit), scores.ravel()])  # (2, n_outputs * n_rows)
    weight = scale_to_effective_size(weight)
    weight = weight / objective.dispersion(scores, targets, weight)
    change = np.zeros(2)  # the shift in multiples of `unit`, and scale − 1
    for _ in range(N_NEWTON_STEPS):
        current = scores + (change @ design).reshape(scores.shape)
        row_gradient, row_hessian = objective.gradient_and_hessian(current, targets, weight)
        products = [
            objective.hessian_product(current, weight, row_hessian, step.reshape(scores.shape))
            for step in design
        ]
        gradient = design @ row_gradient.ravel() + RIDGE * change
        hessian = np.reshape(products, design.shape) @ design.T + np.diag(RIDGE)
        change -= np.linalg.solve(hessian, gradient).clip(-MAX_STEP, MAX_STEP)
    return float(change[0]) * unit, max(1 + float(change[1]), MIN_SCALE)


def _rescaled(model: RuleModel, shift: float, scale: float) -> RuleModel:
    """Return the model whose scores are `shift + scale` times this one's."""
    return replace(
        model,
        intercept=per_output(np.atleast_1d(model.intercept) * scale + shift),
        rules=tuple(replace(rule, weight=per_output(rule.weights * scale)) for rule in model),
    )


@dataclass(kw_only=True, repr=False, eq=False)
class NSDTClassifier(FuzzyTreeEstimator, RuleClassifier, NeuralClassifier):
    """Neural Symbolic Decision Tree: a CART whose splits become learned fuzzy operators.

    Each path from the root to a leaf is a rule, and the log-odds are a weighted sum of the rules.
    The rules that pass through a node share its threshold. With more than two classes, each rule
    has one weight per class.

    Parameters
    ----------
    start : {"tree", "random", "boosting"}, RuleSet, str or path
        The rules that training starts from. "tree" takes the paths of a CART, with each node a soft
        copy of its split. "random" takes the same paths with random parameters. "boosting" takes
        the leaves of small boosted trees. Otherwise it is a `RuleSet`, rules as text, or a file
        with either. Their weights are estimated first if any is left out.
    tnorm : {"product", "minimum", "lukasiewicz"}
        How a rule joins the truths of its conditions. Reasons, effects, the report, exports and
        `simplify` need the product.
    operator : {"mlp", "bilinear"}, class or str
        What compares an embedding with a threshold: the paper's MLP, a bilinear form, or your own
        `torch.nn.Module` as a class or a dotted name, whose `forward(a, b)` gives one logit for
        each pair of embeddings.
    max_leaves : int
        The maximum number of leaves of all the trees, and so of rules.
    leaves_per_tree : int
        The size of each tree, with `start="boosting"`.
    min_leaf_rows : int
        The minimum number of training rows in a leaf.
    n_bins : int
        The maximum number of bins of a numeric feature.
    binning : {"quantile", "equal_width"}
        How to bin numeric features. Equal widths are our reading of the paper.
    set_per_branch : bool
        Whether each branch of a categorical split learns a set of its own. In the paper, both
        share one.
    set_shift : float
        Added to the initial logit of each set condition from a tree, unless two branches share it.
        A set that starts too true can learn to be always true, which shortens its rule.
    d_embedding : int
        The size of the embeddings of bins, levels and thresholds.
    d_hidden : int
        The size of each operator's hidden layer.
    regularizer_weight : float
        The paper's λ, which scales all regularizers.
    regularizers : dict, optional
        Changes to the regularizers' weights. A key is the name of one of the paper's, as in
        `{"ranking": 0}`, or a function to add, or its dotted name. It maps `Operators` to a scalar
        tensor.
    regularize_every : int
        Apply the regularizers at every n-th step, with n times their weight.
    dropout : float
        The dropout rate of the rule outputs.
    weight_decay : float
        AdamW's weight decay, on the rule weights only. It pulls toward 0, or toward the first
        weights of given rules.
    learning_rate : float
        AdamW's initial learning rate, which decays to 0 along a cosine.
    batch_size : int, optional
        None makes 32 batches an epoch, of 64 to 4,096 rows each.
    majority_ratio : float or None
        Each epoch undersamples the largest class to this many rows per row of the others, though
        not below 4,096, and reweights them. None uses all rows.
    max_epochs : int, optional
        None is 12, or 24 with `start="random"`.
    patience : int
        Stop after this many epochs without a lower validation loss.
    class_weight : dict or "balanced", optional
        A weight per label.
    calibrate : bool
        Whether to shift and scale the scores to fit the validation rows. This is skipped when
        `class_weight` is set.
    accelerator : {"cpu", "gpu", "auto"}
        Where to train. "auto" is CUDA if it works, and otherwise the CPU.
    verbose : bool
        Whether to show progress: a bar on a terminal, and otherwise a line now and then.
    random_state : int or RandomState, optional
        Seeds the validation split, the tree and training.

    Attributes
    ----------
    rules_ : RuleSet
        The fitted model.
    network_ : FuzzyRules or None
        The trained network that the rules were compiled from, or None if no split was found.
    history_ : list of dict
        Each epoch's losses, penalties and validation scores, before calibration.
    best_epoch_ : int or None
        The epoch that was kept, if any.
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

    set_per_branch: Annotated[bool, one_of(False, True)] = False
    majority_ratio: float | None = 3.0


@dataclass(kw_only=True, repr=False, eq=False)
class GNSDTClassifier(FuzzyTreeEstimator, RuleClassifier, NeuralClassifier):
    """Generalized NSDT, in which each rule learns its own thresholds and sets.

    Its rules share no node, and `>` is a learned operator of its own instead of the complement of
    `≤`. It has the attributes of `NSDTClassifier`, and its arguments but for `set_per_branch`.

    Examples
    --------
    >>> import pandas as pd
    >>> from nsdt import GNSDTClassifier
    >>> X = pd.DataFrame({"age": range(20, 80), "plan": ["basic", "plus", "trial"] * 20})
    >>> model = GNSDTClassifier(start="if age above 45", random_state=0).fit(X, X["age"] >= 50)
    >>> model.predict(pd.DataFrame({"age": [30, 70], "plan": "plus"})).tolist()
    [False, True]
    """

    majority_ratio: float | None = 3.0

    _generalized: ClassVar[bool] = True


@dataclass(kw_only=True, repr=False, eq=False)
class NSDTRegressor(FuzzyTreeEstimator, RuleRegressor, NeuralRegressor):
    """NSDT for an amount or a count. The prediction, or its log, is a weighted sum of the rules.

    It has the arguments of `NSDTClassifier`, with `loss` in place of `class_weight` and
    `majority_ratio`. The losses in `history_` are those of the standardized target.

    Parameters
    ----------
    loss : {"squared_error", "poisson", "gamma"}
        With "poisson", for counts, and "gamma", for positive amounts, each rule multiplies the
        prediction.
    """

    set_per_branch: Annotated[bool, one_of(False, True)] = False


@dataclass(kw_only=True, repr=False, eq=False)
class GNSDTRegressor(FuzzyTreeEstimator, RuleRegressor, NeuralRegressor):
    """G-NSDT for an amount or a count, with the arguments of `NSDTRegressor` but `set_per_branch`.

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
