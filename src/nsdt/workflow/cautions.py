"""Warnings about a fit's rows and scores."""

import numpy as np
from numpy.typing import NDArray

from nsdt.explain.scores import Actual
from nsdt.metrics import AnyScores
from nsdt.tabular.frames import quote_all
from nsdt.wording import count_of
from nsdt.workflow.problem import Problem
from nsdt.workflow.recipe import Recipe

FEW_ROWS = 20
RARE_CLASS_ROWS = 5
WIDE_GAP = 0.05  # in the main score


def copy_notices(originals: NDArray[np.intp]) -> list[str]:
    n_copies = int((originals != np.arange(len(originals))).sum())
    if n_copies == 0:
        return []
    return [
        f"the file has {count_of(n_copies, 'repeated row')}; copies of a row are kept on one side "
        "of the split, so that none is both trained on and scored"
    ]


def rare_class_warnings(problem: Problem) -> list[str]:
    """A typing error in a target of two classes makes a third."""
    if len(problem.labels) <= 2:
        return []
    counts = np.bincount(problem.actual.y)
    rare = [problem.labels[k] for k in np.flatnonzero(counts < RARE_CLASS_ROWS)]
    if not rare:
        return []
    return [
        f"{problem.target!r} has fewer than {RARE_CLASS_ROWS} rows of {quote_all(rare, 4)}, too "
        "few to learn a class from; correct such rows, or leave them out with --missing "
        "COLUMN=VALUES"
    ]


def score_warnings(
    problem: Problem, recipe: Recipe, scored: Actual, ours: AnyScores, tree: AnyScores
) -> list[str]:
    found, n_classes = [], len(problem.labels)
    n_rows = np.bincount(scored.y, minlength=n_classes).min() if n_classes else len(scored.y)
    if n_rows < FEW_ROWS:
        rarest = f"the {'rarer' if n_classes == 2 else 'rarest'} class has {n_rows} of the"
        found.append(
            f"{rarest if n_classes else f'there are {n_rows}'} scored rows, so the scores are rough"
        )
    if recipe.class_weight:
        found.append("with --class-weight balanced, the probabilities overstate the rarer class")
    own, plain = (getattr(scores, problem.objective.main_metric) for scores in (ours, tree))
    if recipe.model == "ramp_rules" and None not in (own, plain) and own < plain - WIDE_GAP:
        found.append(
            "the plain tree scores far better; try --model gnsdt, which starts from a tree"
        )
    return found
