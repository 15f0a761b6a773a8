"""The paper's claims, each judged on each dataset."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from nsdt.reports.intervals import Interval, balanced_interval, drop_scores, seed_interval
from nsdt.reports.results import Results, model_label
from nsdt.reports.table import MISSING, Blank, Cell, Number, Table, count

MARGIN = 0.005  # "on a par" and "no cost" mean no more than this much worse
HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "undecided"

Fit = tuple[str, str]  # model, variant


@dataclass(frozen=True)
class Evidence:
    """A figure that must lie above `bar` for its claim to hold."""

    figure: str
    interval: Interval | None
    bar: float

    @property
    def verdict(self) -> str | Blank:
        if self.interval is None:
            return MISSING
        if self.interval.low > self.bar:
            return HOLDS
        return FAILS if self.interval.high <= self.bar else UNDECIDED


def verdict(evidence: Sequence[Evidence]) -> str | Blank:
    """A claim holds when all its parts do, and fails as soon as one does."""
    verdicts = {part.verdict for part in evidence}
    return next(worst for worst in (FAILS, MISSING, UNDECIDED, HOLDS) if worst in verdicts)


def _hits(results: Results, dataset: str, *fits: Fit) -> tuple[NDArray[np.float64], int] | None:
    """(fits, seeds, test rows) over the seeds that all fits have, and the number of negatives."""
    cells = [
        {seed: run.test_hits for seed, run in results.runs(dataset, *fit).items() if run.test_hits}
        for fit in fits
    ]
    seeds = [seed for seed in cells[0] if all(seed in cell for cell in cells)]
    if not seeds:
        return None
    hits = [[np.concatenate(cell[seed].unpack()) for seed in seeds] for cell in cells]
    return np.array(hits, dtype=np.float64), cells[0][seeds[0]].n_negative


def _ahead(
    figure: str, first: Fit, second: Fit, bar: float, results: Results, dataset: str
) -> list[Evidence]:
    interval = None
    if found := _hits(results, dataset, first, second):
        hits, n_negative = found
        interval = balanced_interval(hits[0] - hits[1], n_negative)
    return [Evidence(figure, interval, bar)]


def _loses_least(results: Results, dataset: str) -> list[Evidence]:
    evidence = []
    for rival in ("knn", "dtree", "rforest"):
        fits = [(model, variant) for model in (rival, "gnsdt") for variant in ("default", "noise")]
        interval = None
        if found := _hits(results, dataset, *fits):
            hits, n_negative = found
            theirs, ours = (drop_scores(hits[i], hits[i + 1], n_negative) for i in (0, 2))
            interval = balanced_interval(theirs - ours, n_negative)
        evidence.append(Evidence(f"{model_label(rival)} drop − G-NSDT drop", interval, 0.0))
    return evidence


def _mostly_valid(results: Results, dataset: str) -> list[Evidence]:
    runs = results.runs(dataset, "gnsdt").values()
    evidence = []
    for kind in ("numeric", "categorical"):
        shares = [getattr(run.rules, f"{kind}_validity", None) for run in runs]
        if known := [share for share in shares if share is not None]:
            interval = seed_interval(known)
            interval = replace(interval, low=max(interval.low, 0.0), high=min(interval.high, 1.0))
            evidence.append(Evidence(f"Valid {kind} nodes", interval, 0.5))
    return evidence or [Evidence("Valid nodes", None, 0.5)]


GNSDT, NSDT = ("gnsdt", "default"), ("nsdt", "default")
CLAIMS: dict[str, Callable[[Results, str], list[Evidence]]] = {
    "NSDT beats DTree": partial(_ahead, "NSDT − DTree", NSDT, ("dtree", "default"), 0.0),
    "G-NSDT beats NSDT": partial(_ahead, "G-NSDT − NSDT", GNSDT, NSDT, 0.0),
    "G-NSDT is on a par with FT-Transformer": partial(
        _ahead, "G-NSDT − FT-Transformer", GNSDT, ("ft_transformer", "default"), -MARGIN
    ),
    "Regularizers cost no accuracy (tree start)": partial(
        _ahead, "Regularizers − none (tree)", GNSDT, ("gnsdt", "no_regularizers"), -MARGIN
    ),
    "Regularizers cost no accuracy (random start)": partial(
        _ahead,
        "Regularizers − none (random)",
        ("gnsdt", "random_start"),
        ("gnsdt", "random_start_no_regularizers"),
        -MARGIN,
    ),
    "G-NSDT loses least to noise": _loses_least,
    "Over half the nodes are valid": _mostly_valid,
}


def _evidence_row(part: Evidence) -> list[Cell]:
    interval = part.interval
    figures: list[Cell] = [MISSING] * 4
    if interval is not None:
        bounds = (interval.estimate, interval.low, interval.high)
        figures = [count(interval.n_seeds), *(Number(bound, digits=4) for bound in bounds)]
    return [part.figure, *figures, Number(part.bar), part.verdict]


def claim_tables(results: Results) -> tuple[Table, Table]:
    """The intervals, and the verdicts that follow from them."""
    judged = {
        dataset: {claim: judge(results, dataset) for claim, judge in CLAIMS.items()}
        for dataset in results.datasets
    }
    parts = [
        (dataset, part)
        for dataset, claims in judged.items()
        for evidence in claims.values()
        for part in evidence
    ]
    caveat = ""
    if any(part.interval and part.interval.n_seeds == 1 for _, part in parts):
        caveat = (
            " Where a figure rests on one seed, the seeds' variance is unknown: its interval "
            "leaves that out and is too narrow."
        )
    intervals = results.table(
        "intervals",
        "The intervals behind the verdicts",
        "Differences in balanced accuracy or in relative drop, paired by seed and by test row, "
        "with 95% intervals that cover both. Validity is a share of G-NSDT's nodes, and varies "
        f"with the seed alone. A claim needs its figures above the bar.{caveat}",
        ["Dataset", "Figure", "Seeds", "Estimate", "Low", "High", "Bar", "Verdict"],
        [[results.label(dataset), *_evidence_row(part)] for dataset, part in parts],
    )
    verdicts = results.table(
        "claims",
        "The paper's claims",
        "A claim holds when its 95% intervals all lie above their bar, does not hold when one "
        "lies below, and is otherwise undecided. On a par, and no cost, mean at most "
        f"{MARGIN} worse. Unless a claim names a start, NSDT and G-NSDT start from the tree, which "
        "is not in the paper and puts the nodes in order before any training; Table 3 has their "
        f"validity from a random start.{caveat}",
        ["Claim", *map(results.label, results.datasets)],
        [[claim, *(verdict(claims[claim]) for claims in judged.values())] for claim in CLAIMS],
    )
    return intervals, verdicts
