"""The paper's claims, judged on each dataset and on all of them together."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from nsdt.reports.paper.results import Results
from nsdt.reports.runs import PAPER_MODELS, measure, model_label, pair_runs
from nsdt.reports.statistics import (
    MARGIN,
    ONE_FOLD,
    ONE_SEED,
    Interval,
    Verdict,
    joint_verdict,
    mean_interval,
    metric_difference,
    seed_interval,
    verdict,
)
from nsdt.reports.table import MISSING, NOT_APPLICABLE, Blank, Cell, Number, Table, count

TOGETHER = "Together"

ModelVariant = tuple[str, str]
Measurement = Interval | Blank


@dataclass(frozen=True)
class Figure:
    """A quantity that must be above `bar` for a claim to hold."""

    name: str
    measure: Callable[[Results, str], Measurement]
    bar: float
    can_tie: bool = False
    is_share: bool = False  # then its interval is printed within 0 and 1

    def verdict(self, measured: Measurement) -> Verdict:
        if isinstance(measured, Blank):
            return measured
        return verdict(measured, self.bar, can_tie=self.can_tie)


def _gain(
    first: ModelVariant, second: ModelVariant, metric: str | None, results: Results, dataset: str
) -> Measurement:
    runs = (results.runs(dataset, *each).values() for each in (first, second))
    return metric_difference(pair_runs(*runs), metric, results.clean) or MISSING


def _validity(kind: str, results: Results, dataset: str) -> Measurement:
    shares = [measure(run, f"valid_{kind}") for run in results.runs(dataset, *GNSDT).values()]
    if known := [share for share in shares if share is not None]:
        return seed_interval(known)
    return NOT_APPLICABLE if shares else MISSING


def _beats(name: str, first: ModelVariant, second: ModelVariant) -> list[Figure]:
    return [Figure(name, partial(_gain, first, second, None), 0.0, can_tie=True)]


def _no_worse(name: str, first: ModelVariant, second: ModelVariant) -> list[Figure]:
    return [Figure(name, partial(_gain, first, second, None), -MARGIN)]


def _valid_above(share: float) -> list[Figure]:
    return [
        Figure(f"Valid {kind} nodes", partial(_validity, kind), share, is_share=True)
        for kind in ("numeric", "categorical")
    ]


GNSDT, NSDT, RFOREST = ("gnsdt", "default"), ("nsdt", "default"), ("rforest", "default")
NOISE_FIGURES = {
    model: Figure(
        f"{model_label(model)} drop − G-NSDT drop",
        partial(_gain, (model, "noise"), ("gnsdt", "noise"), "noise_drop"),
        0.0,
        can_tie=True,
    )
    for model in ("knn", "dtree", "rforest")
}
CLAIMS: dict[str, list[Figure]] = {
    "NSDT beats DTree": _beats("NSDT − DTree", NSDT, ("dtree", "default")),
    "G-NSDT beats NSDT": _beats("G-NSDT − NSDT", GNSDT, NSDT),
    "G-NSDT is on a par with FT-Transformer": _no_worse(
        "G-NSDT − FT-Transformer", GNSDT, ("ft_transformer", "default")
    ),
    "Deep models beat RForest": [
        figure
        for model in ("snn", "autoint", "ft_transformer")
        for figure in _beats(f"{model_label(model)} − RForest", (model, "default"), RFOREST)
    ],
    "Regularizers cost no accuracy (tree start)": _no_worse(
        "Regularizers − none (tree)", GNSDT, ("gnsdt", "no_regularizers")
    ),
    "Regularizers cost no accuracy (random start)": _no_worse(
        "Regularizers − none (random)",
        ("gnsdt", "random_start"),
        ("gnsdt", "random_start_no_regularizers"),
    ),
    **{
        f"G-NSDT loses less to noise than {model_label(model)}": [figure]
        for model, figure in NOISE_FIGURES.items()
    },
    "G-NSDT loses least to noise": list(NOISE_FIGURES.values()),
    "Over half the nodes are valid": _valid_above(0.5),
    "Over 90% of the nodes are valid": _valid_above(0.9),
}


def _claims(results: Results) -> dict[str, list[Figure]]:
    """The paper's claims, and one for each variant of G-NSDT."""
    variants = [model for model in results.node_models if model not in PAPER_MODELS]
    return CLAIMS | {
        f"{model} beats G-NSDT (not in the paper)": _beats(
            f"{model} − G-NSDT", (model, "default"), GNSDT
        )
        for model in variants
    }


def _together(by_dataset: list[Measurement]) -> Measurement:
    """The mean over the datasets to which the figure applies, if none of them lacks runs."""
    if MISSING in by_dataset:
        return MISSING
    intervals = [each for each in by_dataset if isinstance(each, Interval)]
    return mean_interval(intervals) if intervals else NOT_APPLICABLE


def _measure_all(results: Results, figures: list[Figure]) -> dict[str, dict[Figure, Measurement]]:
    """Every figure, by the label of its dataset."""
    measured = {
        results.label(dataset): {figure: figure.measure(results, dataset) for figure in figures}
        for dataset in results.datasets
    }
    if len(measured) > 1:
        measured[TOGETHER] = {
            figure: _together([each[figure] for each in measured.values()]) for figure in figures
        }
    return measured


def _claim_verdict(figures: list[Figure], measured: dict[Figure, Measurement]) -> Verdict:
    verdicts = [figure.verdict(measured[figure]) for figure in figures]
    applicable = [each for each in verdicts if each is not NOT_APPLICABLE]
    return joint_verdict(applicable) if applicable else NOT_APPLICABLE


def _interval_cells(figure: Figure, measured: Measurement) -> list[Cell]:
    if isinstance(measured, Blank):
        return [measured] * 4
    cells: list[Cell] = [count(measured.n_fits), Number(measured.estimate, digits=4)]
    if math.isinf(measured.radius):
        return [*cells, NOT_APPLICABLE, NOT_APPLICABLE]
    low, high = measured.low, measured.high
    if figure.is_share:
        low, high = max(low, 0.0), min(high, 1.0)
    return [*cells, Number(low, digits=4), Number(high, digits=4)]


def claim_tables(results: Results) -> tuple[Table, Table]:
    """Return the table of intervals, and the table of verdicts that follow from them."""
    claims = _claims(results)
    measured = _measure_all(results, [figure for each in claims.values() for figure in each])
    verdict_rows: list[list[Cell]] = [
        [claim, *(_claim_verdict(figures, column) for column in measured.values())]
        for claim, figures in claims.items()
    ]
    notes = ""
    if TOGETHER in measured:
        notes += f" {TOGETHER} is the mean over these datasets."
    if any(ONE_SEED in row for row in verdict_rows):
        notes += " One seed gives no interval and no verdict."
    if any(ONE_FOLD in row for row in verdict_rows):
        notes += " With more than two classes, or an amount, one fold gives no interval."
    intervals = results.table(
        "intervals",
        "The intervals behind the verdicts",
        "Differences in balanced accuracy or in relative drop, paired by seed, noise pattern and "
        "test row, with 95% intervals. Validity is a share of G-NSDT's nodes. Fits counts the "
        f"seeds, or the noise patterns. A claim needs its figures above the bar.{notes}",
        ["Dataset", "Figure", "Fits", "Estimate", "Low", "High", "Bar", "Verdict"],
        [
            [
                label,
                figure.name,
                *_interval_cells(figure, value),
                Number(figure.bar),
                figure.verdict(value),
            ]
            for label, column in measured.items()
            for figure, value in column.items()
            if value is not NOT_APPLICABLE
        ],
    )
    verdicts = results.table(
        "claims",
        "The paper's claims",
        "A claim holds when its 95% intervals all lie above their bar, and does not hold when one "
        "lies below. Otherwise it is undecided, or a tie if it says that one model beats another "
        f"and the interval lies within ±{MARGIN}. On a par, and no cost, mean at most {MARGIN} "
        f"worse.{notes} Unless a claim names a start, NSDT and G-NSDT start from the tree, which "
        "is not in the paper and makes the nodes valid before any training; Table 3 has their "
        "validity from a random start.",
        ["Claim", *measured],
        verdict_rows,
    )
    return intervals, verdicts
