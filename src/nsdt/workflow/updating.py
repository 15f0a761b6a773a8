"""From a model and a labelled file to a new model."""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nsdt.errors import InputError
from nsdt.explain.review import for_terminal, review
from nsdt.files.options import ReadOptions
from nsdt.files.scoring import with_options
from nsdt.files.text import read_text_file
from nsdt.rules.editing import read_rules
from nsdt.ruleset import RuleSet
from nsdt.workflow.outcome import Outcome
from nsdt.workflow.scoring import in_model_names, read_labelled

FilePath = str | os.PathLike[str]


def refit_file(
    rules: RuleSet,
    path: FilePath,
    *,
    drop: Sequence[int] = (),
    edited: FilePath | None = None,
    keep_weights: bool = False,
    sample_weight: str | None = None,
    reading: ReadOptions | None = None,
) -> Outcome:
    """Fit the weights again on a labelled file, after any edits, as `nsdt refit` does.

    Parameters
    ----------
    rules : RuleSet
    path : path
    drop : sequence of int
        Rules to leave out, by their printed numbers.
    edited : path, optional
        A text file from `nsdt rules --out`, whose rules replace the model's.
    keep_weights : bool
        Keep the weights as they are written, and only measure the rules on these rows.
    sample_weight : str, optional
        The column of row weights.
    reading : ReadOptions, optional
        The new model keeps the codes in its `missing`, beside those that it had.

    Returns
    -------
    Outcome
    """
    changes: dict[str, Any] = {"drop": drop, "keep_weights": keep_weights}
    if edited is not None:
        changes["rules"] = text = read_text_file(Path(edited))
        try:  # now, since the new rules decide which columns the file must have
            rules = replace(rules, rules=read_rules(rules, text, keep_weights=keep_weights).rules)
        except InputError as error:
            raise InputError(f"{Path(edited).name}: {error}") from None
    return _update(RuleSet.refit, rules, Path(path), sample_weight, reading, **changes)


def simplify_file(
    rules: RuleSet,
    path: FilePath,
    max_total_conditions: int,
    *,
    sample_weight: str | None = None,
    reading: ReadOptions | None = None,
) -> Outcome:
    """Shrink a model on its labelled training file, as `nsdt simplify` does.

    Parameters
    ----------
    rules : RuleSet
    path : path
    max_total_conditions : int
        The most conditions in all the rules together.
    sample_weight : str, optional
        The column of row weights.
    reading : ReadOptions, optional

    Returns
    -------
    Outcome
    """
    budget = {"max_total_conditions": max_total_conditions}
    return _update(RuleSet.simplify, rules, Path(path), sample_weight, reading, **budget)


def _update(
    method: Callable[..., RuleSet],
    rules: RuleSet,
    path: Path,
    weight_name: str | None,
    reading: ReadOptions | None,
    /,
    **arguments: Any,
) -> Outcome:
    reading = in_model_names(rules, reading or ReadOptions())
    table = read_labelled(rules, path, reading, sample_weight=weight_name)
    actual = table.actual
    y = np.array(rules.labels)[actual.y] if rules.labels else actual.amounts
    arguments |= {"sample_weight": actual.sample_weight, "exposure": actual.exposure}
    with warnings.catch_warnings(record=True, action="always") as caught:
        new = method(_with_codes(rules, reading), table.X, y, **arguments)
    notes: dict[str, Any] = {
        "file": path.name,
        "fingerprint": table.fingerprint,
        "n_training_rows": len(y),
    }
    if arguments.get("keep_weights"):  # the weights still come from the first file
        notes = {}
    if reading.missing:
        codes = ReadOptions(missing=missing_codes(new)).to_dict()
        notes["reading"] = new.notes.get("reading", {}) | codes
    found = table.reading_warnings(rules) + [str(warning.message) for warning in caught]
    queries = review(new, table.X)
    notes |= {"review": queries}
    return Outcome(replace(new, notes=new.notes | notes), {}, found + for_terminal(queries))


def _with_codes(rules: RuleSet, reading: ReadOptions) -> RuleSet:
    """Return the model with the options' codes for missing added to its own."""
    columns = []
    for column in rules.columns:
        codes = with_options(column, reading).cell_format.missing_codes
        columns.append(
            replace(column, cell_format=replace(column.cell_format, missing_codes=codes))
        )
    target_codes = dict.fromkeys(
        [*rules.target_missing_codes, *reading.missing.get(rules.target, ())]
    )
    return replace(rules.with_columns(columns), target_missing_codes=tuple(target_codes))


def missing_codes(rules: RuleSet) -> dict[str, tuple[str, ...]]:
    codes = {column.name: column.cell_format.missing_codes for column in rules.columns}
    codes[rules.target] = rules.target_missing_codes
    return {name: given for name, given in codes.items() if given}
