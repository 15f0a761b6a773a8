"""From a training file to a model of all its rows, with scores from rows held out of a fit."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

import nsdt
from nsdt.errors import InputError, count_of
from nsdt.explain.review import for_terminal, review
from nsdt.files.options import ReadOptions
from nsdt.files.problem import read_problem
from nsdt.files.reader import TrainingTable
from nsdt.ruleset import RuleSet
from nsdt.table.cells import cell_text, find_name, float_widths
from nsdt.table.levels import level_key
from nsdt.table.rows import Rows
from nsdt.table.schema import learn_columns
from nsdt.table.scores import AnyScores
from nsdt.workflow import cautions, holdout
from nsdt.workflow.scoring import read_labelled, unweighted_warnings, weighted_by

FilePath = str | os.PathLike[str]

PLAIN_TREE = "plain tree"
ESTIMATORS = {"ramp_rules": "RampRules", "gnsdt": "GNSDT", "nsdt": "NSDT"}
# Pairs of labels whose second is the positive one by convention.
PLAIN_LABELS = ("0 1", "-1 1", "false true", "f t", "no yes", "n y", "negative positive")


@dataclass(frozen=True)
class Outcome:
    """A new model, with its scores and warnings.

    Attributes
    ----------
    rules : RuleSet
        The model. Call ``rules.save(path)`` to keep it.
    scores : dict
        After a fit, the held-out scores of the model and of a plain tree, by name.
        ``rules.notes["evaluation"]`` says which rows they are of.
    warnings : list of str
        What the command would print.
    fold_scores : list
        After a fit with `cv`, the scores of each fold.
    """

    rules: RuleSet
    scores: dict[str, AnyScores]
    warnings: list[str]
    fold_scores: list[AnyScores] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Prepared:
    """A training file that has been read and checked."""

    table: TrainingTable
    rows: Rows
    has_hold_out: bool  # there is a first fit, for the scores
    warnings: list[str]


def fit_file(
    path: FilePath,
    target: str,
    *,
    model: str = "ramp_rules",
    task: str | None = None,
    loss: str | None = None,
    positive: str | None = None,
    exposure: str | None = None,
    sample_weight: str | None = None,
    group: str | None = None,
    time: str | None = None,
    test: FilePath | None = None,
    cv: int | None = None,
    max_rules: int | None = None,
    max_conditions: int | None = None,
    max_interactions: int | None = None,
    intervals: bool = False,
    increasing: Sequence[str] = (),
    decreasing: Sequence[str] = (),
    special: Mapping[str, Sequence[float | str]] | None = None,
    no_interaction: Sequence[str] = (),
    class_weight: Literal["balanced"] | None = None,
    seed: int = 0,
    reading: ReadOptions | None = None,
    verbose: bool = False,
    before_training: Callable[[Prepared], None] | None = None,
) -> Outcome:
    """Learn rules from all the rows of a file, as `nsdt fit` does.

    The scores come from a first fit, which leaves out the rows that it is scored on.

    Parameters
    ----------
    path : path
        A CSV, TSV, Parquet, Excel or ARFF file.
    target : str
        The column of classes, amounts or counts.
    model : {"ramp_rules", "gnsdt", "nsdt"}
    task : {"binary", "multiclass", "regression"}, optional
        Needed only if the target has a few whole numbers, which may be classes or amounts.
    loss : {"squared_error", "poisson", "gamma"}, optional
        For amounts. The default is "squared_error", or "poisson" with `exposure`.
    positive : str, optional
        Of two labels, the one that rules speak of; by default the one that sorts last.
    exposure : str, optional
        The column of the time or volume over which each amount arose.
    sample_weight : str, optional
        The column of row weights. They count in training and in the scores, and the model
        remembers the column. Whole numbers are counts of rows, which a split divides.
    group : str, optional
        The column that names each row's customer or the like. No split separates its rows.
    time : str, optional
        The column of dates or period numbers. Each split holds out the latest rows.
    test : path, optional
        Score the model on the rows of this file that the training file does not have. Without
        it, a fifth of the rows is held out, 50,000 at most.
    cv : int, optional
        Also cross-validate the same settings in this many folds. The model stays the same.
    max_rules, max_conditions : int, optional
        The most rules and, for ramp rules, the most conditions in a rule.
    max_interactions : int, optional
        For ramp rules, the most rules that join columns. 0 gives an additive model.
    intervals : bool
        For ramp rules, give each effect an interval.
    increasing, decreasing : sequence of str
        For ramp rules, columns with which the score must never fall, or never rise.
    special : dict, optional
        For ramp rules, maps a column to its values that are codes and not amounts.
    no_interaction : sequence of str
        For ramp rules, columns that share no rule with another column.
    class_weight : "balanced", optional
        Weigh all classes alike. The probabilities then overstate the rarer ones.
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
    if model not in ESTIMATORS:
        raise InputError(f"--model must be {' or '.join(ESTIMATORS)}, not {model!r}")
    path, reading = Path(path), reading or ReadOptions()
    roles = {"exposure": exposure, "sample_weight": sample_weight, "group": group, "time": time}
    table, rows = read_problem(
        path, target, reading, task=task, loss=loss, positive=positive, **roles
    )
    alone = [find_name(name, list(table.X), "given to --no-interaction") for name in no_interaction]
    of_ramp_rules = {
        "max_conditions": max_conditions,
        "max_interactions": max_interactions,
        "intervals": intervals or None,
        "monotonic_cst": _directions(rows, increasing, decreasing, positive) or None,
        "special": _special_values(table.X, special or {}) or None,
        "no_interaction": alone or None,
    }
    settings = _settings(model, rows, max_rules, class_weight, of_ramp_rules)
    settings |= {"random_state": seed, "verbose": verbose}

    def train(some: Rows, **changes: Any) -> RuleSet:
        return _for_file(_fitted(model, some, settings | changes), table, rows)

    # Everything that can be refused is checked before any training.
    holdout.check_classes(rows, np.ones(len(rows), dtype=bool))
    scored, found = None, list(table.notices)
    if test is not None:
        scored, of_test = _test_rows(Path(test), table, rows, reading)
        found += of_test
    units = rows.ungrouped()
    split = holdout.hold_out(units, seed) if scored is None else None
    folds = [] if cv is None else holdout.folds(units, cv, seed)
    leaks = cautions.leak_warnings(rows.frame, rows.y, rows.objective)
    noted = cautions.rare_class_warnings(units)
    noted += cautions.divided_mean_warnings(rows) if units is not rows and split else []
    found += [*noted, *leaks.values()]
    found += cautions.copy_notices(rows) if units is rows and (split or folds) else []
    if before_training:
        before_training(Prepared(table, rows, split is not None, list(found)))

    if split is None:
        assert scored is not None
        training, rules = units, train(rows)
        measured, evaluation = rules, _on_test_file(scored, Path(test or ""), rows)
    else:
        training, scored = map(units.take, split)
        measured, rules = train(training, intervals=None), train(rows)
        evaluation = _on_held_out(scored, table, rows, is_counts=units is not rows)
    scores = {
        model: scored.score(measured.predictions(scored.frame)),
        PLAIN_TREE: _plain_tree_scores(training, scored, class_weight, seed),
    }
    del training
    fold_scores = []
    for is_training, is_scored in folds:
        of_fold, part = train(units.take(is_training), intervals=None), units.take(is_scored)
        fold_scores.append(part.score(of_fold.predictions(part.frame)))

    later = cautions.rough_score_warnings(scored) + cautions.class_weight_warnings(rules)
    if model == "ramp_rules":
        later += cautions.better_tree_warnings(rows.objective, *scores.values())
    queries = review(rules, rows.frame, rows.sample_weight)
    notes = {
        "nsdt": version("nsdt"),
        "file": path.name,
        "fingerprint": table.fingerprint,
        "n_training_rows": len(rows),
        "options": {
            "model": model,
            "max_rules": max_rules,
            "max_conditions": max_conditions,
            "max_interactions": max_interactions,
            "group": group,
            "time": time,
            "seed": seed,
        },
        "reading": replace(reading, missing={}).to_dict(),  # the columns keep their codes
        "test_file": None if test is None or split else Path(test).name,
        "evaluation": evaluation,
        "scores": {name: asdict(values) for name, values in scores.items()},
        "fold_scores": [asdict(values) for values in fold_scores],
        "ids": [column.name for column in table.taken if column.is_id],
        "cautions": noted + later,
        "leaks": leaks,
        "review": queries,
    }
    found += later + for_terminal(queries)
    return Outcome(replace(rules, notes=rules.notes | notes), scores, found, fold_scores)


def _settings(
    model: str,
    rows: Rows,
    max_rules: int | None,
    class_weight: str | None,
    of_ramp_rules: dict[str, Any],
) -> dict[str, Any]:
    """Return the estimator's arguments. None leaves one at its default."""
    if model != "ramp_rules" and any(value is not None for value in of_ramp_rules.values()):
        raise InputError(
            "--max-conditions, --max-interactions, --intervals, --increasing, --decreasing, "
            "--special and --no-interaction need --model ramp_rules"
        )
    settings = of_ramp_rules | {"max_rules" if model == "ramp_rules" else "max_leaves": max_rules}
    if rows.target.labels:
        return settings | {"class_weight": class_weight}
    if class_weight:
        raise InputError(
            f"--class-weight needs classes, and {rows.target.name!r} is taken as amounts"
        )
    return settings | {"loss": rows.objective.name}


def _directions(
    rows: Rows, increasing: Sequence[str], decreasing: Sequence[str], positive: str | None
) -> dict[str, int]:
    """Return the monotonic constraints, with the columns named as the table names them."""
    up = {_ordered_column(rows.frame, name, "--increasing"): 1 for name in increasing}
    down = {_ordered_column(rows.frame, name, "--decreasing"): -1 for name in decreasing}
    if both := up.keys() & down.keys():
        raise InputError(f"{min(both)!r} is given to --increasing and --decreasing; choose one")
    name, labels = rows.target.name, rows.target.labels
    if not (up or down) or not labels:
        return up | down
    if len(labels) > 2:
        raise InputError(
            f"--increasing and --decreasing need one score to keep in order, and {name!r} has "
            f"{len(labels)} classes with a score each; leave them out, or number the classes and "
            "give --task regression"
        )
    if positive is None and " ".join(map(str, labels)).casefold() not in PLAIN_LABELS:
        raise InputError(
            f"--increasing and --decreasing constrain the probability of one label of {name!r}; "
            f"give --positive {labels[0]!r} or --positive {labels[1]!r}"
        )
    return up | down


def _special_values(
    X: pd.DataFrame, given: Mapping[str, Sequence[float | str]]
) -> dict[str, list[float]]:
    special: dict[str, list[float]] = {}
    for spelling, codes in given.items():
        name = _ordered_column(X, spelling, "--special")
        values = pd.to_numeric(pd.Series(codes), errors="coerce").astype(float)
        if X[name].dtype.kind == "M" or not np.isfinite(values).all():
            raise InputError(
                f"--special takes numbers in a column of numbers, not {list(codes)} in "
                f"{name!r}; give words and dates that mean unknown to --missing"
            )
        if absent := [value for value in values if not X[name].isin(float_widths(value)).any()]:
            raise InputError(
                f"--special gives {absent[0]:g} for {name!r}, which no row has (or --missing "
                "took it); leave it out"
            )
        special[name] = sorted({*special.get(name, ()), *values})
    return special


def _ordered_column(X: pd.DataFrame, given: str, flag: str) -> str:
    name = find_name(given, list(X), f"given to {flag}")
    if X[name].dtype == "category":
        raise InputError(
            f"{name!r} is categorical and has no order, so {flag} does not apply; if it holds "
            "numbers, give it to --numeric"
        )
    return name


def _fitted(model: str, rows: Rows, settings: dict[str, Any]) -> RuleSet:
    """Fit an estimator. Each is imported at its first use, and only the paper's need torch."""
    target = rows.target
    estimator = getattr(nsdt, ESTIMATORS[model] + ("Classifier" if target.labels else "Regressor"))
    roles: dict[str, Any] = {"groups": rows.groups, "time": rows.time}
    for role in ("sample_weight", "exposure"):
        if (values := getattr(rows, role)) is not None:
            roles[role] = pd.Series(values, name=getattr(target, role))  # the model keeps the name
    given = {name: value for name, value in settings.items() if value is not None}
    rules: RuleSet = estimator(**given).fit(rows.frame, rows.amounts, **roles).rules_
    return rules


def _for_file(rules: RuleSet, table: TrainingTable, rows: Rows) -> RuleSet:
    """Give a model of the typed table the file's target and its ways of writing cells."""
    formats, target = table.cell_formats, rows.target
    columns = [replace(column, cell_format=formats[column.name]) for column in rules.columns]
    return replace(
        rules.with_columns(columns),
        target=target.name,
        labels=target.labels,
        objective=target.objective,
        exposure=target.exposure,
        sample_weight=target.sample_weight,
        target_missing_codes=formats[target.name].missing_codes,
        target_decimal=table.amounts_decimal,
    )


def _test_rows(
    path: Path, table: TrainingTable, rows: Rows, reading: ReadOptions
) -> tuple[Rows | None, list[str]]:
    """Return the rows of a test file that are new, or None if there are none, and warnings."""
    blank = _for_file(RuleSet(learn_columns(table.X), "", (), 0.0, ()), table, rows)
    keep = [] if table.groups is None else [str(table.groups.name)]
    file = read_labelled(blank, path, replace(reading, missing={}), keep=keep, also=blank.columns)
    found = file.warnings + unweighted_warnings(blank, path, None, file.rows.target.sample_weight)
    is_shared, what = holdout.shared_rows(rows, file.rows), "the training file also has"
    if table.groups is not None:
        known = set(_keys(table.groups.dropna()))
        is_shared |= np.array([key in known for key in _keys(file.kept[keep[0]])])
        what = f"the training file also has, or whose {keep[0]!r} it has"
    if not is_shared.any():
        return file.rows, found
    notice = f"left out of the scores {count_of(is_shared.sum(), 'row')} of {path.name} that {what}"
    if is_shared.all():
        return None, [f"{notice}; that is all of them, so held-out rows are scored instead"]
    return file.rows.take(~is_shared), [*found, notice]


def _keys(cells: pd.Series) -> list[str]:
    return [level_key(cell_text(cell)) for cell in cells.tolist()]


def _plain_tree_scores(
    training: Rows, scored: Rows, class_weight: str | None, seed: int
) -> AnyScores:
    from nsdt.workflow.plain_tree import pruned_tree  # scikit-learn is slow to import

    if class_weight:
        weights = tuple(1 / np.bincount(training.y, training.score_weight))
        training = replace(training, target=replace(training.target, class_weights=weights))
    return scored.score(pruned_tree(training, seed).predictions(scored.frame))


def _on_test_file(scored: Rows, path: Path, rows: Rows) -> str:
    return (
        f"Scores on {count_of(len(scored), 'row')} of {path.name}{weighted_by(scored.target)}. "
        f"They are those of the saved model, which was trained on all {len(rows):,} rows of the "
        "training file and none of these."
    )


def _on_held_out(scored: Rows, table: TrainingTable, rows: Rows, *, is_counts: bool) -> str:
    which = ""
    if table.groups is not None:
        which = f" (whole groups of {table.groups.name!r})"
    elif table.time is not None:
        which = f" (the latest by {table.time.name!r})"
    counts = f" Each row of the file counts as {rows.target.sample_weight!r} rows." * is_counts
    return (
        f"Scores on {count_of(len(scored), 'held-out row')}{which}{weighted_by(rows.target)}, "
        f"from a fit without them.{counts} The saved model was then trained on all "
        f"{len(rows):,} rows."
    )
