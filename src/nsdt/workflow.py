"""From a file to a checked model: what `nsdt fit`, `refit` and `simplify` do, for use in Python."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.explain.inputs import LabelledFile, in_model_names, read_labelled
from nsdt.explain.leaks import leak_warnings
from nsdt.io.chunks import with_options
from nsdt.io.labels import two_labels
from nsdt.io.options import ReadOptions
from nsdt.io.reader import TrainingTable, read_training
from nsdt.metrics import Scores, score
from nsdt.rules.description import with_columns
from nsdt.rules.ruleset import RuleSet
from nsdt.tabular.copies import find_originals
from nsdt.tabular.names import find_name
from nsdt.tabular.schema import learn_columns
from nsdt.wording import count_of

if TYPE_CHECKING:
    from nsdt.models.rule_model import RuleClassifier

__all__ = ["Outcome", "ReadOptions", "fit_file", "refit_file", "simplify_file"]

MODELS = ("ramp_rules", "gnsdt", "nsdt")
PLAIN_TREE = "plain tree"

_FEW_ROWS = 20
_WIDE_AUC_GAP = 0.05

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Outcome:
    """A new model, and what its maker should know.

    Attributes
    ----------
    rules : RuleSet
        The model. Call ``rules.save(path)`` to keep it.
    scores : dict
        After a fit, the held-out scores of the model and of a plain tree, by name.
    warnings : list of str
        What the command would print.
    """

    rules: RuleSet
    scores: dict[str, Scores]
    warnings: list[str]


@dataclass(frozen=True, eq=False)
class Prepared:
    """A training file that has been read and checked, and which of its rows train."""

    table: TrainingTable
    labels: tuple[Any, Any]
    y: NDArray[np.bool_]  # true for the positive label
    is_training: NDArray[np.bool_]
    warnings: list[str]


def fit_file(
    path: FilePath,
    target: str,
    *,
    model: str = "ramp_rules",
    positive: str | None = None,
    test: FilePath | None = None,
    max_rules: int | None = None,
    max_conditions: int | None = None,
    increasing: Sequence[str] = (),
    decreasing: Sequence[str] = (),
    class_weight: Literal["balanced"] | None = None,
    seed: int = 0,
    reading: ReadOptions | None = None,
    verbose: bool = False,
    before_training: Callable[[Prepared], None] | None = None,
) -> Outcome:
    """Learn rules from a file and score them on rows that they have not seen, as `nsdt fit` does.

    Parameters
    ----------
    path : path
        A CSV, TSV, Parquet, Excel or ARFF file.
    target : str
        The column of two classes.
    model : {"ramp_rules", "gnsdt", "nsdt"}
    positive : str, optional
        The label that rules speak of; by default the one that sorts last.
    test : path, optional
        Score on this file. Without it, a random fifth of the rows is held out, 50,000 at most.
    max_rules, max_conditions : int, optional
        The most rules and, for ramp rules, the most conditions in a rule.
    increasing, decreasing : sequence of str
        For ramp rules, columns with which the score must never fall, or never rise.
    class_weight : "balanced", optional
        Weigh both classes alike. The probabilities then overstate the rarer class.
    seed : int
        For the split and the training.
    reading : ReadOptions, optional
    verbose : bool
        Show a progress bar.
    before_training : callable, optional
        Called once the file has been read and checked.

    Returns
    -------
    Outcome

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "customers.csv")
    ...     _ = path.write_text("fee;churn\\n" + "9,5;no\\n1.200;yes\\n" * 100)
    ...     outcome = fit_file(path, "churn")
    >>> outcome.scores["ramp_rules"].auc
    1.0
    >>> outcome.rules.predict({"fee": "1.200"}).tolist()  # as the file wrote it
    ['yes']
    """
    if model not in MODELS:
        raise InputError(f"--model must be {' or '.join(MODELS)}, not {model!r}")
    if model != "ramp_rules" and (max_conditions or increasing or decreasing):
        raise InputError("--max-conditions, --increasing and --decreasing need --model ramp_rules")
    path, reading = Path(path), reading or ReadOptions()
    table = read_training(path, target, reading)
    labels = two_labels(table.y, positive)
    X, y = table.X, (table.y == labels[1]).to_numpy()
    directions = _directions(increasing, decreasing, X.columns.tolist())
    test_file = None if test is None else _read_test(Path(test), table, labels, reading)

    from nsdt.models.holdout import hold_out, pruned_tree  # slow, so after the input is checked

    found = table.notices + leak_warnings(X, y)
    if test_file is None:
        originals = find_originals(X, y)
        found += _copy_notices(originals)
        is_training = ~hold_out(y, originals, seed)
        X_train, y_train = X[is_training], y[is_training]
        X_test, y_test = X[~is_training], y[~is_training]
    else:
        is_training = np.ones(len(y), dtype=bool)
        X_train, y_train, X_test, y_test = X, y, test_file.X, test_file.actual.y.astype(bool)
    if before_training:
        before_training(Prepared(table, labels, y, is_training, list(found)))

    classifier = _classifier(model, max_rules, max_conditions, directions)
    classifier.set_params(class_weight=class_weight, random_state=seed, verbose=verbose)
    rules = _for_table(classifier.fit(X_train, y_train).rules_, table, labels)
    tree = pruned_tree(X_train, y_train, class_weight=class_weight, seed=seed)
    scores = {
        model: score(y_test, rules.predict_proba(X_test)[:, 1]),
        PLAIN_TREE: score(y_test, tree.positive_probability(X_test)),
    }
    notes = {
        "nsdt": version("nsdt"),
        "file": path.name,
        "fingerprint": table.fingerprint,
        "n_training_rows": len(y_train),
        "test_file": None if test is None else Path(test).name,
        "options": {
            "model": model,
            "max_rules": max_rules,
            "max_conditions": max_conditions,
            "class_weight": class_weight or "none",
            "seed": seed,
        },
        "reading": replace(reading, missing=_missing_codes(rules)).to_dict(),
        "scores": {name: asdict(values) for name, values in scores.items()},
    }
    rules = replace(rules, notes=rules.notes | notes)
    found += _score_warnings(scores, model, y_test, class_weight)
    return Outcome(rules, scores, found + (test_file.warnings(rules) if test_file else []))


def refit_file(
    rules: RuleSet,
    path: FilePath,
    *,
    drop: Sequence[int] = (),
    sample_weight: str | None = None,
    reading: ReadOptions | None = None,
) -> Outcome:
    """Drop rules and fit the others' weights again on a labelled file, as `nsdt refit` does.

    Parameters
    ----------
    rules : RuleSet
    path : path
    drop : sequence of int
        Rules to leave out, by their printed numbers.
    sample_weight : str, optional
        The column of row weights.
    reading : ReadOptions, optional
        The new model keeps the codes in its `missing`, beside those that it had.

    Returns
    -------
    Outcome
    """
    return _update(RuleSet.refit, rules, Path(path), sample_weight, reading, drop=drop)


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
    **arguments: Any,
) -> Outcome:
    reading = in_model_names(rules, reading or ReadOptions())
    table = read_labelled(rules, path, reading, sample_weight=weight_name)
    actual = table.actual
    y = np.array(rules.labels)[actual.y] if rules.labels else actual.y
    arguments |= {"sample_weight": actual.sample_weight, "exposure": actual.exposure}
    with warnings.catch_warnings(record=True, action="always") as caught:
        new = method(_with_codes(rules, reading), table.X, y, **arguments)
    notes = {"file": path.name, "fingerprint": table.fingerprint, "n_training_rows": len(y)}
    if reading.missing:
        codes = ReadOptions(missing=_missing_codes(new)).to_dict()
        notes["reading"] = new.notes.get("reading", {}) | codes
    found = table.reading_warnings(rules) + [str(warning.message) for warning in caught]
    return Outcome(replace(new, notes=new.notes | notes), {}, found)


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
    return replace(with_columns(rules, columns), target_missing_codes=tuple(target_codes))


def _missing_codes(rules: RuleSet) -> dict[str, tuple[str, ...]]:
    codes = {column.name: column.cell_format.missing_codes for column in rules.columns}
    codes[rules.target] = rules.target_missing_codes
    return {name: given for name, given in codes.items() if given}


def _for_table(rules: RuleSet, table: TrainingTable, labels: tuple[Any, Any]) -> RuleSet:
    """Give a model of the typed table the file's target, labels and ways of writing cells."""
    formats, target = table.cell_formats, str(table.y.name)
    columns = [replace(column, cell_format=formats[column.name]) for column in rules.columns]
    return replace(
        with_columns(rules, columns),
        target=target,
        labels=labels,
        target_missing_codes=formats[target].missing_codes,
    )


def _read_test(
    path: Path, table: TrainingTable, labels: tuple[Any, Any], reading: ReadOptions
) -> LabelledFile:
    """Read every feature of the test file now, so that a fault in it costs no training."""
    untrained = _for_table(RuleSet(learn_columns(table.X), "", labels, 0.0, ()), table, labels)
    return read_labelled(untrained, path, replace(reading, missing={}), also=untrained.columns)


def _classifier(
    model: str, max_rules: int | None, max_conditions: int | None, directions: dict[str, int]
) -> RuleClassifier:
    from nsdt.models.nsdt import GNSDTClassifier, NSDTClassifier
    from nsdt.models.ramp.classifier import RampRulesClassifier

    classifier: RuleClassifier
    if model == "ramp_rules":
        classifier = RampRulesClassifier(monotonic_cst=directions or None)
        sizes = {"max_rules": max_rules, "max_conditions": max_conditions}
    else:
        classifier = GNSDTClassifier() if model == "gnsdt" else NSDTClassifier()
        sizes = {"max_leaves": max_rules}
    classifier.set_params(**{name: size for name, size in sizes.items() if size is not None})
    return classifier


def _directions(
    increasing: Sequence[str], decreasing: Sequence[str], names: list[str]
) -> dict[str, int]:
    up = {find_name(name, names, "given to --increasing"): 1 for name in increasing}
    down = {find_name(name, names, "given to --decreasing"): -1 for name in decreasing}
    if both := up.keys() & down.keys():
        raise InputError(f"{min(both)!r} is given to --increasing and --decreasing; choose one")
    return up | down


def _copy_notices(originals: NDArray[np.intp]) -> list[str]:
    n_copies = int((originals != np.arange(len(originals))).sum())
    if n_copies == 0:
        return []
    return [
        f"the file has {count_of(n_copies, 'repeated row')}; copies of a row are kept on one side "
        "of the split, so that none is both trained on and scored"
    ]


def _score_warnings(
    scores: dict[str, Scores], model: str, y_test: NDArray[np.bool_], class_weight: str | None
) -> list[str]:
    found = []
    n_rarer = int(min(y_test.sum(), (~y_test).sum()))
    if n_rarer < _FEW_ROWS:
        found.append(f"the rarer class has {n_rarer} of the scored rows, so the scores are rough")
    if class_weight:
        found.append("with --class-weight balanced, the probabilities overstate the rarer class")
    ours, tree = scores[model].auc, scores[PLAIN_TREE].auc
    if model == "ramp_rules" and ours is not None and tree and ours < tree - _WIDE_AUC_GAP:
        found.append(
            "the plain tree scores far better; try --model gnsdt, which starts from a tree"
        )
    return found
