"""New weights for the conditions as they stand."""

import math
import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nsdt.errors import InputError
from nsdt.fitting.glm import fit_weights, scale_to_effective_size
from nsdt.fitting.sample import without_outliers
from nsdt.rules.conditions import required_sign
from nsdt.rules.editing import Edited, read_rules
from nsdt.rules.model import Model, RuleModel
from nsdt.rules.rule import PerOutput, Rule, per_output, weight_matrix
from nsdt.rules.scoring import Scorer
from nsdt.rules.statistics import described
from nsdt.table.columns import Floats
from nsdt.table.objectives import Scale
from nsdt.table.rows import Rows, column_name

DECIMALS = 2  # of a weight, if the scores' spread is about 1
MAX_DISPERSION_UPDATES = 4
# These describe the old weights, or the rows that they were fitted to.
_STALE_NOTES = (
    "scores",
    "fold_scores",
    "evaluation",
    "test_file",
    "cautions",
    "training_shares",
    "review",
)


def refitted(
    model: Model,
    X: Any,
    y: Any,
    *,
    drop: Collection[int],
    text: str | None,
    keep_weights: bool,
    sample_weight: Any,
    exposure: Any,
) -> Model:
    """Do what `RuleSet.refit` documents."""
    if text is not None and len(drop):
        raise InputError("give rules to drop or edited rules, not both; delete them in the text")
    edited = None if text is None else read_rules(model, text, keep_weights=keep_weights)
    if edited is None:
        model = replace(model, rules=_without(model.rules, drop))
    else:
        model = replace(model, intercept=edited.intercept, rules=edited.rules)
    rows = training_rows(model, X, y, sample_weight, exposure)
    if not keep_weights:
        l2 = model.refitting.l2 + model.refitting.l2_per_row * len(rows)
        model = with_new_weights(model, rows, l2)
    model = redescribed(model, rows)
    for message in (*_repeated_rules(edited), *_idle_rules(edited, model)) if edited else ():
        warnings.warn(message, stacklevel=3)
    return model


def training_rows(model: RuleModel, X: Any, y: Any, sample_weight: Any, exposure: Any) -> Rows:
    """Return the rows for a refit. They need every label, and weights if the fit had them."""
    rows = model.rows(X, y, sample_weight, exposure)
    if model.sample_weight is not None and rows.sample_weight is None:
        raise InputError(
            f"the model was fitted with the row weights {model.sample_weight!r}, and these rows "
            "have none; give sample_weight, or sample_weight=1 if each row counts once"
        )
    if model.labels and len(np.unique(rows.y[rows.weight > 0])) < len(model.labels):
        every = "both" if len(model.labels) == 2 else "all"
        raise InputError(f"refitting needs a label per row, and {every} of {list(model.labels)}")
    name = None
    if rows.sample_weight is not None and (rows.sample_weight != 1).any():
        name = column_name(sample_weight, rows.frame, model.sample_weight or "sample_weight")
    rows = replace(rows, target=replace(rows.target, sample_weight=name))
    return rows.without_zero_weights().ungrouped()


def with_new_weights(model: Model, rows: Rows, l2: float) -> Model:
    """Fit the weights to the labels of these rows, and round them as they print."""
    objective, rules = model.objective, model.rules
    outputs = Scorer.of_truths(rules, model.tnorm).outputs(rows.frame)
    signs = [required_sign(rule.conditions, model.refitting.monotonic) for rule in rules]
    targets = objective.targets(without_outliers(rows.y, objective))
    targets, scale = objective.standardize(targets, rows.weight)
    weight = scale_to_effective_size(rows.weight)
    # The old weights may suit other rows or rules, so they are the start only if they fit better.
    old = weight_matrix(model.intercept, rules)
    old[0] -= scale.offset
    constant = np.zeros_like(old)
    constant[0] = objective.constant(targets, weight)
    weights = min(
        (old / scale.unit, constant), key=lambda w: objective.loss(w.T @ outputs, targets, weight)
    )
    previous = math.inf
    for _ in range(MAX_DISPERSION_UPDATES):
        dispersion = objective.dispersion(weights.T @ outputs, targets, weight)
        if dispersion > 0.9 * previous:
            break
        weights = fit_weights(
            outputs,
            targets,
            weight / dispersion,
            weights,
            objective=objective,
            l2=l2,
            signs=signs,
            tolerance=0.01,
        )
        previous = dispersion
    means = outputs @ (weight / weight.sum())
    spread = objective.score_spread(targets, weight)
    intercept, kept = with_rounded_weights(rules, weights, means, scale, spread)
    refitting = model.refitting.model_copy(update={"has_teacher": False})
    return balanced(
        replace(model, intercept=intercept, rules=tuple(kept), refitting=refitting), rows
    )


def with_rounded_weights(
    rules: Sequence[Rule], standardized: Floats, mean_outputs: Floats, scale: Scale, spread: float
) -> tuple[PerOutput, list[Rule]]:
    """Return the intercept and the rules in the target's units, without those of weight 0.

    Weights keep three significant digits of the scores' spread: two decimals of log-odds, and
    tens if the target's standard deviation is 4,000. `spread` is `Objective.score_spread`.
    """
    decimals = DECIMALS - math.floor(math.log10(scale.unit * spread))

    def rounded(values: Floats) -> Floats:  # Python's round gives the float that prints shortest
        return np.array([round(value, decimals) + 0.0 for value in values.tolist()])

    exact = standardized * scale.unit
    weights = np.array([rounded(row) for row in exact])
    shift = mean_outputs[1:] @ (exact - weights)[1:]  # what rounding took from the mean
    pairs = zip(rules, weights[1:], strict=True)
    kept = [replace(rule, weight=per_output(weight)) for rule, weight in pairs if weight.any()]
    return per_output(rounded(scale.offset + exact[0] + shift)), kept


def balanced(model: Model, rows: Rows) -> Model:
    """Under a log link, shift the intercept so that the predictions add up to the rows' total."""
    objective = model.objective
    if objective.link_name != "log":
        return model
    actual, predicted = rows.weight @ rows.y, rows.weight @ model.predictions(rows.frame)
    if actual == 0:
        return model
    y = without_outliers(rows.y, objective)
    if actual > 2 * (usual := rows.weight @ y):
        actual = usual
        warnings.warn(
            f"the amount {rows.y.max():g} is far above the rest, so it counts as {y.max():g}, and "
            "the predictions add up to less than the total; check that it is no error",
            stacklevel=2,
        )
    intercept = model.intercept + math.log(actual / predicted)
    decimals = 2 * DECIMALS - math.floor(math.log10(objective.score_spread(y, rows.weight)))
    if round(model.intercept, decimals) == model.intercept:  # it prints in full
        intercept = round(intercept, decimals)
    return replace(model, intercept=intercept)


def redescribed(model: Model, rows: Rows) -> Model:
    """Return the model with its statistics from these rows, and without the notes on others."""
    notes = {key: note for key, note in model.notes.items() if key not in _STALE_NOTES}
    return described(replace(model, notes=notes, sample_weight=rows.target.sample_weight), rows)


def _without(rules: Sequence[Rule], numbers: Collection[int]) -> tuple[Rule, ...]:
    """Leave out the rules with these numbers, which start at 1."""
    if unknown := [number for number in numbers if number not in range(1, len(rules) + 1)]:
        known = f"they run from 1 to {len(rules)}" if rules else "the model has none"
        raise InputError(f"there is no rule {unknown[0]!r}; {known}")
    return tuple(rule for number, rule in enumerate(rules, start=1) if number not in numbers)


def _repeated_rules(edited: Edited) -> Iterator[str]:
    """Name the edited rules that have the conditions of an earlier one, in any order."""
    first_lines: dict[frozenset[Any], int] = {}
    for line, rule in zip(edited.lines, edited.rules, strict=True):
        if (first := first_lines.setdefault(frozenset(rule.conditions), line)) != line:
            yield (
                f"the rule on line {line} repeats the one on line {first}, so only the sum of "
                "their weights means anything; delete one"
            )


def _idle_rules(edited: Edited, model: RuleModel) -> Iterator[str]:
    """Name the edited rules that do nothing in the new model."""
    kept = {tuple(map(str, rule.conditions)): rule for rule in model}
    for line, rule in zip(edited.lines, edited.rules, strict=True):
        new = kept.get(tuple(map(str, rule.conditions)))
        if new is None:
            is_constrained = required_sign(rule.conditions, model.refitting.monotonic)
            cause = " that the monotonic constraints allow" if is_constrained else ""
            yield (
                f"the rule on line {line} is left out: these rows give it no weight{cause}; "
                "to impose one, give --keep-weights"
            )
        elif new.mean_output == 0:
            yield f"the rule on line {line} is true for none of these rows; check its conditions"
