"""The paper's claims, judged on each dataset and on all of them together."""

from typing import NamedTuple

from nsdt.reports import statistics
from nsdt.reports.paper.results import Results
from nsdt.reports.runs import PAPER_MODELS, model_label, pair_runs, values_of
from nsdt.reports.statistics import MARGIN, ONE_FOLD, ONE_SEED, Interval, joint_verdict
from nsdt.reports.table import MISSING, NOT_APPLICABLE, Blank, Cell, Number, Table, count

TOGETHER = "Together"
GNSDT = "gnsdt"


class Figure(NamedTuple):
    """The first runs' metric minus the second runs', if any. A claim needs it above `bar`."""

    name: str
    first: str  # MODEL or MODEL:VARIANT
    second: str | None
    bar: float = 0.0
    metric: str | None = None

    def measure(self, results: Results, dataset: str) -> Interval | Blank:
        runs = results.runs(dataset, *self.first.split(":"))
        if self.second:
            pairs = pair_runs(runs, results.runs(dataset, *self.second.split(":")))
            return statistics.metric_difference(pairs, self.metric, results.clean) or MISSING
        if values := values_of(runs, self.metric):
            return statistics.seed_interval(values)
        return NOT_APPLICABLE if runs else MISSING

    def verdict(self, measured: Interval | Blank) -> statistics.Verdict:
        return statistics.verdict(measured, self.bar, can_tie=self.bar == 0)

    def cells(self, measured: Interval | Blank) -> list[Cell]:
        """The number of fits, the estimate and its interval. A share stays within 0 and 1."""
        if isinstance(measured, Blank):
            return [measured] * 4
        ends = measured.ends(4) if self.second else measured.ends(4, within=(0.0, 1.0))
        return [count(measured.n_fits), Number(measured.estimate, digits=4), *ends]


def _lead(first: str, second: str, bar: float = 0.0) -> Figure:
    return Figure(f"{model_label(first)} − {model_label(second)}", first, second, bar)


def _regularizers(start: str, with_them: str, without: str) -> Figure:
    name = f"Regularizers − none ({start})"
    return Figure(name, f"gnsdt:{with_them}", f"gnsdt:{without}", -MARGIN)


def _noise(model: str) -> Figure:
    name = f"{model_label(model)} drop − G-NSDT drop"
    return Figure(name, f"{model}:noise", "gnsdt:noise", metric="noise_drop")


def _validity(bar: float) -> list[Figure]:
    kinds = ("numeric", "categorical")
    return [Figure(f"Valid {kind} nodes", GNSDT, None, bar, f"valid_{kind}") for kind in kinds]


CLAIMS = {
    "NSDT beats DTree": [_lead("nsdt", "dtree")],
    "G-NSDT beats NSDT": [_lead(GNSDT, "nsdt")],
    "G-NSDT is on a par with FT-Transformer": [_lead(GNSDT, "ft_transformer", -MARGIN)],
    "Deep models beat RForest": [_lead(m, "rforest") for m in ("snn", "autoint", "ft_transformer")],
    "Regularizers cost no accuracy (tree start)": [
        _regularizers("tree", "default", "no_regularizers")
    ],
    "Regularizers cost no accuracy (random start)": [
        _regularizers("random", "random_start", "random_start_no_regularizers")
    ],
    "G-NSDT loses less to noise than KNN": [_noise("knn")],
    "G-NSDT loses less to noise than DTree": [_noise("dtree")],
    "G-NSDT loses less to noise than RForest": [_noise("rforest")],
    "G-NSDT loses least to noise": [_noise("knn"), _noise("dtree"), _noise("rforest")],
    "Over half the nodes are valid": _validity(0.5),
    "Over 90% of the nodes are valid": _validity(0.9),
}


def _together(by_dataset: list[Interval | Blank]) -> Interval | Blank:
    """The mean over the datasets to which the figure applies, if none of them lacks runs."""
    if MISSING in by_dataset:
        return MISSING
    intervals = [each for each in by_dataset if isinstance(each, Interval)]
    return statistics.mean_interval(intervals) if intervals else NOT_APPLICABLE


def claim_tables(results: Results) -> tuple[Table, Table]:
    """Return the table of intervals, and the table of verdicts that follow from them."""
    claims = CLAIMS | {
        f"{model} beats G-NSDT (not in the paper)": [_lead(model, GNSDT)]
        for model in results.node_models
        if model not in PAPER_MODELS
    }
    figures = dict.fromkeys(figure for parts in claims.values() for figure in parts)
    measured = {
        results.label(dataset): {figure: figure.measure(results, dataset) for figure in figures}
        for dataset in results.datasets
    }
    if len(measured) > 1:
        measured[TOGETHER] = {f: _together([on[f] for on in measured.values()]) for f in figures}
    verdict_rows: list[list[Cell]] = [
        [claim, *(joint_verdict(f.verdict(on[f]) for f in parts) for on in measured.values())]
        for claim, parts in claims.items()
    ]
    notes = ""
    if TOGETHER in measured:
        notes += f" {TOGETHER} is the mean over these datasets."
    if any(ONE_SEED in row for row in verdict_rows):
        notes += " One seed gives no interval and no verdict."
    if any(ONE_FOLD in row for row in verdict_rows):
        notes += " With more than two classes, or an amount, one fold gives no interval."
    intervals = results.table(
        "The intervals behind the verdicts",
        "Differences in balanced accuracy or in relative drop, paired by seed, noise pattern and "
        "test row, with 95% intervals. Validity is a share of G-NSDT's nodes. Fits counts the "
        f"seeds, or the noise patterns. A claim needs its figures above the bar.{notes}",
        ["Dataset", "Figure", "Fits", "Estimate", "Low", "High", "Bar", "Verdict"],
        [
            [label, figure.name, *figure.cells(value), Number(figure.bar), figure.verdict(value)]
            for label, column in measured.items()
            for figure, value in column.items()
            if value is not NOT_APPLICABLE
        ],
        name="intervals",
    )
    verdicts = results.table(
        "The paper's claims",
        "A claim holds when its 95% intervals all lie above their bar, and does not hold when one "
        "lies below. Otherwise it is undecided, or a tie if it says that one model beats another "
        f"and the interval lies within ±{MARGIN}. On a par, and no cost, mean at most {MARGIN} "
        f"worse.{notes} Unless a claim names a start, NSDT and G-NSDT start from the tree, which "
        "is not in the paper and makes the nodes valid before any training; Table 3 has their "
        "validity from a random start.",
        ["Claim", *measured],
        verdict_rows,
        name="claims",
    )
    return intervals, verdicts
