"""Symbolic pre-training (section 3.1): the rules that training starts from.

The paper takes the paths of one CART. Boosted trees and given rules are our additions. Trees split
on the ranks of tokens, so that every split is a range of bins or a set of levels.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.tree import BaseDecisionTree, DecisionTreeClassifier, DecisionTreeRegressor

from nsdt.errors import InputError, quote_all
from nsdt.fitting.glm import fit_weights, scale_to_effective_size
from nsdt.limits import MAX_BINS
from nsdt.models.nsdt.graph import Branch, Feature, Split, TreePath, lookup
from nsdt.rules.conditions import Condition, Ramp
from nsdt.rules.editing import read_rules
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import per_output, used_columns, weight_matrix
from nsdt.rules.scoring import Scorer
from nsdt.ruleset import RuleSet
from nsdt.table.columns import Codes, Column, Floats, NumericColumn
from nsdt.table.objectives import Objective, Scale
from nsdt.table.rows import Rows
from nsdt.table.schema import round_edge

STARTS = ("tree", "random", "boosting")
MAX_TREE_ROWS = 200_000  # trees of this size learn nothing more from further rows
SHRINKAGE = 0.3  # soft rules overlap, so each starts with a fraction of its leaf's score
TREE_FOR_LINK = {
    "logit": partial(DecisionTreeClassifier, criterion="entropy"),
    "softmax": partial(DecisionTreeClassifier, criterion="entropy"),
    "identity": partial(DecisionTreeRegressor, criterion="squared_error"),
    "log": partial(DecisionTreeRegressor, criterion="poisson"),  # scikit-learn's trees lack gamma
}
BOOSTING_RATE, ROW_SHARE, COLUMN_SHARE = 0.3, 0.7, 0.5
MAX_LEAF_SCORE = 1.0  # under a log link, one large amount would make a Newton step overshoot


class Start(NamedTuple):
    """Rules with their first weights, for standardized targets."""

    paths: list[TreePath]  # empty if no split was found
    weights: Floats  # (n_rules, n_outputs)
    intercept: Floats  # (n_outputs,)


def from_tree(
    features: list[Feature],
    codes: Codes,
    rows: Rows,
    *,
    max_leaves: int,
    min_leaf_rows: int,
    seed: int,
) -> Start:
    """Make a rule of each path from the root of a CART to a leaf."""
    objective, drawn = rows.objective, _subsample(len(rows), seed)
    cart = TREE_FOR_LINK[objective.link_name](
        max_leaf_nodes=max_leaves, min_samples_leaf=min_leaf_rows, random_state=seed
    )
    cart.fit(_ranks(features, codes[drawn]), rows.y[drawn], sample_weight=rows.weight[drawn])
    paths, prior = dict(_paths(cart)), _prior(rows)
    leaves = _node_scores(cart, objective)[:, list(paths)].T  # (n_rules, n_outputs)
    weights = (leaves.astype(np.float32) - prior.astype(np.float32)) * SHRINKAGE
    return Start(list(paths.values()), weights.astype(float), prior)


def from_boosting(
    features: list[Feature],
    codes: Codes,
    rows: Rows,
    *,
    max_leaves: int,
    leaves_per_tree: int,
    min_leaf_rows: int,
    seed: int,
) -> Start:
    """Make a rule of each leaf of small trees from Newton boosting, `max_leaves` in all."""
    objective, drawn, rng = rows.objective, _subsample(len(rows), seed), np.random.default_rng(seed)
    ranks, targets = _ranks(features, codes[drawn]), objective.targets(rows.y[drawn])
    weight, prior = scale_to_effective_size(rows.weight[drawn]), _prior(rows)
    scores = np.tile(prior[:, None], len(ranks))  # (n_outputs, n_rows)
    n_leaves = min(leaves_per_tree, max_leaves)
    paths: list[TreePath] = []
    weights = []
    for number in range(max_leaves // n_leaves):
        bag = rng.permutation(len(ranks))[: int(np.ceil(ROW_SHARE * len(ranks)))]
        gradient, hessian = objective.gradient_and_hessian(
            scores[:, bag], targets[:, bag], weight[bag]
        )
        tree = DecisionTreeRegressor(
            max_leaf_nodes=n_leaves,
            min_samples_leaf=min_leaf_rows,
            max_features=COLUMN_SHARE,
            random_state=rng.integers(2**31),
        )
        curvature = hessian.mean(axis=0)
        tree.fit(ranks[bag], (-gradient / curvature).T, sample_weight=curvature)
        leaf_of_row = tree.apply(ranks)
        for leaf, path in _paths(tree, first_node=number * 2 * n_leaves):
            inside = leaf_of_row[bag] == leaf
            step = -gradient[:, inside].sum(axis=1) / (hessian[:, inside].sum(axis=1) + 1)
            paths.append(path)
            weights.append((BOOSTING_RATE * step).clip(-MAX_LEAF_SCORE, MAX_LEAF_SCORE))
            scores[:, leaf_of_row == leaf] += weights[-1][:, None]
    return Start(paths, np.array(weights), prior)


def _subsample(n_rows: int, seed: int) -> np.ndarray:
    if n_rows <= MAX_TREE_ROWS:
        return np.arange(n_rows)
    return np.random.default_rng(seed).choice(n_rows, MAX_TREE_ROWS, replace=False)


def _ranks(features: list[Feature], codes: Codes) -> np.ndarray:
    return lookup(codes, [feature.rank_of_code for feature in features], np.float32)


def _prior(rows: Rows) -> Floats:
    return rows.objective.constant(rows.objective.targets(rows.y), rows.weight)


def _paths(fitted: BaseDecisionTree, first_node: int = 0) -> Iterator[tuple[int, TreePath]]:
    """Yield each leaf with its path, or nothing if the tree found no split."""
    tree = fitted.tree_
    pending: list[tuple[int, TreePath]] = [(0, ())] if tree.node_count > 1 else []
    while pending:
        node, path = pending.pop()
        if tree.children_left[node] < 0:
            # Of splits on one feature in one direction, the deepest is the tightest (3.4).
            yield node, tuple({(b.split.feature, b.is_left): b for b in path}.values())
            continue
        split = Split(first_node + node, int(tree.feature[node]), int(tree.threshold[node]))
        pending.append((int(tree.children_right[node]), (*path, Branch(split, False))))
        pending.append((int(tree.children_left[node]), (*path, Branch(split, True))))


def _node_scores(cart: BaseDecisionTree, objective: Objective) -> Floats:
    """Return (n_outputs, n_nodes) scores. One more row, of score 0, keeps a pure leaf's finite."""
    predictions, n_rows = cart.tree_.value[:, 0], cart.tree_.n_node_samples
    if isinstance(cart, DecisionTreeClassifier):  # a subsample may lack a rare class
        predictions = predictions @ np.eye(max(objective.n_outputs, 2))[cart.classes_]
    neutral = objective.inverse_link(np.zeros((objective.n_outputs, 1)))
    return objective.link((objective.targets_from(predictions) * n_rows + neutral) / (n_rows + 1))


class Given(NamedTuple):
    model: RuleModel
    has_weights: bool  # all of them, and for this target


def read_given(
    source: RuleModel | str | os.PathLike[str], columns: tuple[Column, ...], rows: Rows
) -> Given:
    """Read a rule set, rules as text, or a file with either. Text is read on these columns."""
    target = rows.target
    # Path.is_file raises an error for text that is too long to be a file's name.
    is_file = isinstance(source, str) and os.path.isfile(source)  # noqa: PTH113
    if isinstance(source, os.PathLike) or (isinstance(source, str) and is_file):
        source = _read_file(Path(source))
    elif isinstance(source, str) and (
        len(source.split()) < 2 or source.endswith((".txt", ".json"))
    ):
        raise InputError(
            f"start must be {quote_all(STARTS)} or rules, and there is no file {source!r}"
        )
    if isinstance(source, RuleModel):
        if absent := [name for name in used_columns(source) if name not in rows.frame.columns]:
            raise InputError(f"the rules of start use {quote_all(absent)}; add that to X")
        return Given(source, (source.objective, source.labels) == (target.objective, target.labels))

    zero = per_output(np.zeros(target.objective.n_outputs))
    empty = RuleModel(columns, target.name, target.labels, zero, (), objective=target.objective)

    def parsed(has_weights: bool) -> Given:
        read = read_rules(empty, source, keep_weights=has_weights)
        return Given(replace(empty, intercept=read.intercept, rules=read.rules), has_weights)

    try:
        without_weights = parsed(False)
    except InputError as error:
        raise InputError(f"cannot read the rules of start: {error}") from None
    try:
        return parsed(True)
    except InputError:  # the intercept or a weight is left out
        return without_weights


def _read_file(path: Path) -> RuleModel | str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"start must name a model file or rules in UTF-8 ({error})") from None
    return RuleSet.load(path) if text.lstrip().startswith("{") else text


def with_given_thresholds(column: Column, given: Given, rows: Rows) -> Column:
    """Add a bin edge at each given threshold, since a node cannot tell a bin's values apart."""
    conditions = (c for rule in given.model for c in rule.conditions)
    ramps = [c for c in conditions if isinstance(c, Ramp) and c.column.name == column.name]
    if not ramps or not isinstance(column, NumericColumn):
        return column
    values, edges = np.unique(column.read(rows.frame[column.name])), list(column.edges)
    values = values[np.isfinite(values)]
    for ramp in ramps:
        n_lower = values.searchsorted(
            ramp.crisp().low, "right" if ramp.operator == "above" else "left"
        )
        if 0 < n_lower < len(values) and len(edges) + 1 < MAX_BINS:
            below, above = values[n_lower - 1 : n_lower + 1].tolist()
            if not any(below <= edge < above for edge in edges):
                edges.append(below if column.is_date else round_edge(below, above))
    return replace(column, edges=tuple(sorted(edges)))


def from_given(
    features: list[Feature], codes: Codes, rows: Rows, given: Given, *, scale: Scale, seed: int
) -> Start:
    """Take the given rules. Without weights of their own, they get those of a GLM."""
    model, drawn = given.model, _subsample(len(rows), seed)
    rows, codes = rows.take(drawn), codes[drawn]
    reading = model.read(rows.frame)
    positions = {feature.column.name: index for index, feature in enumerate(features)}
    splits: dict[tuple[int, tuple[float, ...]], Split] = {}  # equal conditions are one split

    def branch(condition: Condition) -> Branch:
        name = condition.column.name
        index, is_left = positions[name], condition.operator not in ("above", "gt", "not in")
        truths = condition.truth(reading.values[name])
        left = _by_token(features[index], codes[:, index], truths if is_left else 1 - truths)
        split = Split(len(splits), index, int(np.sum(np.array(left) > 0.5)) - 1, left)
        return Branch(splits.setdefault((index, left), split), is_left)

    weights = weight_matrix(model.intercept, model.rules)  # (1 + n_rules, n_outputs)
    if given.has_weights:
        weights[0] -= scale.offset
        weights /= scale.unit
    else:
        weights = fit_weights(
            Scorer.of_truths(model.rules, model.tnorm).outputs(reading),
            rows.objective.targets(rows.y),
            scale_to_effective_size(rows.weight),
            np.vstack([_prior(rows), np.zeros((len(model), rows.objective.n_outputs))]),
            objective=rows.objective,
            l2=1.0,
            signs=[None] * len(model),
        )
    return Start([tuple(map(branch, rule.conditions)) for rule in model], weights[1:], weights[0])


def _by_token(feature: Feature, codes: Codes, truths: Floats) -> tuple[float, ...]:
    """Return the mean truth of each token's rows. An empty bin follows its neighbours."""
    tokens = feature.token_of_code[codes]
    counts = np.bincount(tokens)
    seen = np.flatnonzero(counts)
    means = np.bincount(tokens, truths)[seen] / counts[seen]
    return tuple(np.interp(range(feature.n_tokens), seen, means).round(6).tolist())
