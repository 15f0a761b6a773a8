"""From a training file to a model that has been scored on rows that it has not seen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.explain.review import for_terminal, review
from nsdt.files.options import ReadOptions
from nsdt.ruleset import RuleSet
from nsdt.table.columns import Floats
from nsdt.table.rows import Rows
from nsdt.table.schema import learn_columns
from nsdt.table.scores import AnyScores
from nsdt.workflow import cautions
from nsdt.workflow.cautions import leak_warnings
from nsdt.workflow.outcome import Outcome
from nsdt.workflow.problem import Goal, Problem, read_problem
from nsdt.workflow.recipe import Recipe
from nsdt.workflow.scoring import LabelledFile, read_labelled
from nsdt.workflow.splits import folds, hold_out
from nsdt.workflow.updating import FilePath, missing_codes

PLAIN_TREE = "plain tree"


@dataclass(frozen=True, eq=False)
class Prepared:
    """A training file that has been read and checked, and how many of its rows train."""

    problem: Problem
    n_training_rows: int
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
    test: FilePath | None = None,
    cv: int | None = None,
    max_rules: int | None = None,
    max_conditions: int | None = None,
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
    """Learn rules from a file and score them on rows that they have not seen, as `nsdt fit` does.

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
        The column of row weights. They count in training and in the scores.
    test : path, optional
        Score on this file. Without it, a random fifth of the rows is held out, 50,000 at most.
    cv : int, optional
        Also cross-validate the same settings in this many folds. The model stays the same.
    max_rules, max_conditions : int, optional
        The most rules and, for ramp rules, the most conditions in a rule.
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
    shapes = (increasing, decreasing, special or {}, no_interaction)
    recipe = Recipe(model, max_rules, max_conditions, *shapes, class_weight, seed)
    goal = Goal(target, task, loss, positive, exposure, sample_weight, class_weight)
    path, reading = Path(path), reading or ReadOptions()
    problem = read_problem(path, goal, reading)
    recipe.settings(problem)  # so that a fault in them is found before any training
    table, actual = problem.table, problem.actual
    test_file = None if test is None else _read_test(Path(test), problem, reading)

    is_held_out = np.zeros(len(actual), bool) if test_file else hold_out(actual, seed)
    fold_rows = [] if cv is None else folds(actual, cv, seed)
    leaks = leak_warnings(table.X, actual.y, problem.objective)
    found = [*table.notices, *cautions.rare_class_warnings(problem), *leaks.values()]
    found += cautions.copy_notices(actual.units) if fold_rows or not test_file else []
    n_training_rows = int((~is_held_out).sum())
    if before_training:
        before_training(Prepared(problem, n_training_rows, list(found)))

    training = _take(problem, ~is_held_out)
    X_test, scored = (test_file.X, test_file.actual) if test_file else _take(problem, is_held_out)
    rules = recipe.train(problem, *training, verbose)
    predictions = {
        model: rules.predictions(X_test),
        PLAIN_TREE: _plain_tree_predictions(problem, recipe, *training, X_test),
    }
    scores = {n: scored.score(p) for n, p in predictions.items()}
    found += cautions.score_warnings(problem, recipe, scored, *scores.values())
    found += test_file.warnings(rules) if test_file else []
    queries = review(rules, training[0])
    found += for_terminal(queries)
    del training
    fold_scores = [_fold_scores(problem, recipe, rows, verbose) for rows in fold_rows]

    notes = {
        "nsdt": version("nsdt"),
        "file": path.name,
        "fingerprint": table.fingerprint,
        "n_training_rows": n_training_rows,
        "test_file": None if test is None else Path(test).name,
        "options": {
            "model": model,
            "max_rules": max_rules,
            "max_conditions": max_conditions,
            "class_weight": class_weight or "none",
            "seed": seed,
        },
        "reading": replace(reading, missing=missing_codes(rules)).to_dict(),
        "scores": {name: asdict(values) for name, values in scores.items()},
        "fold_scores": [asdict(values) for values in fold_scores],
        "ids": table.id_names,
        "leaks": leaks,
        "review": queries,
    }
    return Outcome(replace(rules, notes=rules.notes | notes), scores, found, fold_scores)


def _take(problem: Problem, rows: NDArray[np.bool_]) -> tuple[pd.DataFrame, Rows]:
    X = problem.table.X
    return X if rows.all() else X[rows], problem.actual.take(rows)


def _read_test(path: Path, problem: Problem, reading: ReadOptions) -> LabelledFile:
    """Read every feature of the test file now, so that a fault in it costs no training."""
    untrained = problem.for_file(RuleSet(learn_columns(problem.table.X), "", (), 0.0, ()))
    weight = problem.table.sample_weight
    return read_labelled(
        untrained,
        path,
        replace(reading, missing={}),
        also=untrained.columns,
        sample_weight=None if weight is None else str(weight.name),
    )


def _plain_tree_predictions(
    problem: Problem, recipe: Recipe, X: pd.DataFrame, actual: Rows, X_test: pd.DataFrame
) -> Floats:
    # scikit-learn is slow to import, and bad input should be refused at once.
    from nsdt.workflow.plain_tree import pruned_tree

    weight = actual.score_weight
    if recipe.class_weight:
        weight = weight / np.bincount(actual.y, weight)[actual.y]
    tree = pruned_tree(Rows(X, actual.target, actual.y, weight), problem.objective, recipe.seed)
    return tree.predictions(X_test)


def _fold_scores(
    problem: Problem, recipe: Recipe, is_scored: NDArray[np.bool_], verbose: bool
) -> AnyScores:
    rules = recipe.train(problem, *_take(problem, ~is_scored), verbose)
    X, actual = _take(problem, is_scored)
    return actual.score(rules.predictions(X))
