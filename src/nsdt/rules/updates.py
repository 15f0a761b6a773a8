"""A new model from an old one and labelled rows: refitted, edited or simplified."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.rules.description import Model, described
from nsdt.rules.editing.reading import Edited, read_rules
from nsdt.rules.frames import frame_for
from nsdt.rules.refit import Refitting, refit
from nsdt.rules.rule import PerOutput, Rule
from nsdt.rules.targets import check_amounts, check_exposure, class_indices
from nsdt.rules.weights import required_sign
from nsdt.tabular.columns import Floats
from nsdt.tabular.frames import check_sample_weight

if TYPE_CHECKING:  # loading a model does not import pandas
    import pandas as pd

    from nsdt.rules.ruleset import RuleSet

# These describe the old weights, or the rows that they were fitted to.
_STALE_NOTES = ("scores", "fold_scores", "test_file", "training_shares", "review")


@dataclass(frozen=True, eq=False)
class Labelled:
    """The rows whose weight is not 0, and the settings to fit them with."""

    frame: pd.DataFrame
    y: NDArray[Any]  # the index of a class, or an amount per unit of exposure
    weight: Floats  # the sample weight times the class weight or the exposure
    exposure: Floats
    refitting: Refitting

    @classmethod
    def check(cls, model: RuleSet, X: Any, y: Any, sample_weight: Any, exposure: Any) -> Self:
        frame = frame_for(model, X)
        how, weight = model.refitting, check_sample_weight(sample_weight, len(frame))
        if (exposure is None) != (model.exposure is None):
            fitted, way_out = ("with", "give it") if model.exposure else ("without", "leave it out")
            raise InputError(f"the model was fitted {fitted} exposure; {way_out} here too")
        given, size = np.asarray(y), check_exposure(exposure, len(frame), model.objective)
        if given.shape != (len(frame),):
            raise InputError(f"refitting needs a label per row, but y has shape {given.shape}")
        if not (is_kept := weight > 0).all():
            frame, given, weight, size = (part[is_kept] for part in (frame, given, weight, size))
        changes = {"has_sample_weight": bool(weight.min() < weight.max()), "has_teacher": False}
        how = how.model_copy(update=changes)
        if not model.labels:
            rates = check_amounts(given, model.objective, "y") / size
            return cls(frame, rates, weight * size, size, how)
        if set(given.tolist()) != set(model.labels):
            every = "both" if len(model.labels) == 2 else "all"
            raise InputError(
                f"refitting needs a label per row, and {every} of {list(model.labels)}"
            )
        classes = class_indices(given, model.labels)
        weight = weight * np.array(how.class_weights or [1.0] * len(model.labels))[classes]
        return cls(frame, classes, weight, size, how)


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
    if text is not None and len(drop):
        raise InputError("give rules to drop or edited rules, not both; delete them in the text")
    edited = None if text is None else read_rules(model, text, keep_weights=keep_weights)
    if edited is None:
        model = replace(model, rules=_without(model.rules, drop))
    else:
        model = replace(model, intercept=edited.intercept, rules=edited.rules)
    rows = Labelled.check(model, X, y, sample_weight, exposure)
    if not keep_weights:
        model = _with_new_weights(refit, model, rows, has_weights=sample_weight is not None)
    model = _described(model, rows)
    for message in (*_repeated_rules(edited), *_idle_rules(edited, model)) if edited else ():
        warnings.warn(message, stacklevel=3)
    return model


def simplified(
    model: Model, X: Any, y: Any, max_total_conditions: int, sample_weight: Any, exposure: Any
) -> Model:
    from nsdt.rules.simplify import simplify

    rows = Labelled.check(model, X, y, sample_weight, exposure)
    shrink = partial(simplify, max_total_conditions=max_total_conditions)
    model = _with_new_weights(shrink, model, rows, has_weights=sample_weight is not None)
    return _described(model, rows)


def _without(rules: Sequence[Rule], numbers: Collection[int]) -> tuple[Rule, ...]:
    """Leave out the rules with these numbers, which start at 1."""
    if unknown := [number for number in numbers if number not in range(1, len(rules) + 1)]:
        known = f"they run from 1 to {len(rules)}" if rules else "the model has none"
        raise InputError(f"there is no rule {unknown[0]!r}; {known}")
    return tuple(rule for number, rule in enumerate(rules, start=1) if number not in numbers)


def _with_new_weights(
    fit: Callable[..., tuple[PerOutput, list[Rule]]],
    model: Model,
    rows: Labelled,
    *,
    has_weights: bool,
) -> Model:
    if model.refitting.has_sample_weight and not has_weights:
        warnings.warn(
            "the model was fitted with sample weights, and these rows have none, so its "
            "predictions will change; give sample_weight (--sample-weight in a command)",
            stacklevel=4,
        )
    how = rows.refitting
    intercept, rules = fit(
        model.intercept,
        model.rules,
        rows.frame,
        rows.y,
        rows.weight,
        objective=model.objective,
        l2=how.l2 + how.l2_per_row * len(rows.frame),
        monotonic=how.monotonic,
    )
    return replace(model, intercept=intercept, rules=tuple(rules), refitting=how)


def _described(model: Model, rows: Labelled) -> Model:
    notes = {key: note for key, note in model.notes.items() if key not in _STALE_NOTES}
    return described(replace(model, notes=notes), rows.frame, rows.y, rows.exposure)


def _repeated_rules(edited: Edited) -> Iterator[str]:
    """Name the edited rules that have the conditions of an earlier one, in any order."""
    first_lines: dict[frozenset[Any], int] = {}
    for line, rule in zip(edited.lines, edited.rules, strict=True):
        if (first := first_lines.setdefault(frozenset(rule.conditions), line)) != line:
            yield (
                f"the rule on line {line} repeats the one on line {first}, so only the sum of "
                "their weights means anything; delete one"
            )


def _idle_rules(edited: Edited, model: RuleSet) -> Iterator[str]:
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
