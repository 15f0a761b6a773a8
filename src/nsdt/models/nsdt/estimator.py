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
from nsdt.models.nsdt.regularizers import PHASED_IN, REGULARIZERS, Regularizer
from nsdt.models.nsdt.tree import fit_cart, tree_paths
from nsdt.models.rule_model import RuleEstimator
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
