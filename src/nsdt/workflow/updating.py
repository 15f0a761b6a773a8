"""From a model and a labelled file to a new model."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nsdt.errors import InputError
from nsdt.explain.review import for_terminal, review
from nsdt.files.options import ReadOptions
from nsdt.files.scoring import with_options
from nsdt.files.text import read_text_file
from nsdt.rules.editing import read_rules
from nsdt.ruleset import RuleSet
from nsdt.workflow.cautions import class_weight_warnings
from nsdt.workflow.fitting import FilePath, Outcome
from nsdt.workflow.scoring import Weights, in_model_names, read_labelled


def refit_file(
    rules: RuleSet,
    path: FilePath,
    *,
    drop: Sequence[int] = (),
    edited: FilePath | None = None,
    keep_weights: bool = False,
    sample_weight: Weights = None,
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
    sample_weight : str or 1, optional
        The column of row weights; by default the one that weighted the fit. 1 gives equal weights.
    reading : ReadOptions, optional
        The new model keeps the codes in its `missing`, beside those that it had.

    Returns
    -------
    Outcome
    """
    changes: dict[str, Any] = {"drop": drop, "keep_weights": keep_weights}
    if edited is not None:
        changes["rules"] = text = read_text_file(Path(edited))
        try:  # the new rules decide which columns the file must have
            rules = replace(rules, rules=read_rules(rules, text, keep_weights=keep_weights).rules)
        except InputError as error:
            raise InputError(f"{Path(edited).name}: {error}") from None
    return _update(RuleSet.refit, rules, Path(path), sample_weight, reading, **changes)


def simplify_file(
    rules: RuleSet,
    path: FilePath,
    max_total_conditions: int,
    *,
    sample_weight: Weights = None,
    reading: ReadOptions | None = None,
) -> Outcome:
    """Shrink a model on its labelled training file, as `nsdt simplify` does.

    Parameters
    ----------
    rules : RuleSet
    path : path
    max_total_conditions : int
        The most conditions in all the rules together.
    sample_weight : str or 1, optional
        The column of row weights; by default the one that weighted the fit. 1 gives equal weights.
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
    weights: Weights,
    reading: ReadOptions | None,
    /,
    **arguments: Any,
) -> Outcome:
    reading = in_model_names(rules, reading or ReadOptions())
    file = read_labelled(rules, path, reading, weights)
    rows = file.rows
    if rules.sample_weight is not None and rows.sample_weight is None and weights != 1:
        raise InputError(
            f"the model was fitted with the row weights {rules.sample_weight!r}, and {path.name} "
            "has no such column; give --sample-weight COLUMN, or --unweighted if each row counts "
            "once"
        )
    # The method finds the weights and the exposure in the frame, under the model's names.
    old = replace(_with_codes(rules, reading), sample_weight=rows.target.sample_weight)
    with warnings.catch_warnings(record=True, action="always") as caught:
        new = method(old, rows.frame, file.y, **arguments)

    queries = review(new, rows.frame, rows.sample_weight) if new.tnorm == "product" else []
    notes: dict[str, Any] = {"review": queries}
    if not arguments.get("keep_weights"):  # kept weights still come from the first file
        notes |= {"file": path.name, "fingerprint": file.fingerprint, "n_training_rows": len(rows)}
    found = [*file.warnings, *(str(warning.message) for warning in caught)]
    found += class_weight_warnings(new) + for_terminal(queries)
    return Outcome(replace(new, notes=new.notes | notes), {}, found)


def _with_codes(rules: RuleSet, reading: ReadOptions) -> RuleSet:
    """Return the model with the options' codes for missing added to its own."""
    columns = []
    for column in rules.columns:
        codes = with_options(column, reading).cell_format.missing_codes
        cell_format = replace(column.cell_format, missing_codes=codes)
        columns.append(replace(column, cell_format=cell_format))
    codes = (*rules.target_missing_codes, *reading.missing.get(rules.target, ()))
    return replace(rules.with_columns(columns), target_missing_codes=tuple(dict.fromkeys(codes)))
