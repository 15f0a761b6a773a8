"""Tables 2c and 2d: accuracy against the number of conditions that a reader has to take in."""

from dataclasses import dataclass
from statistics import fmean

from nsdt.records.record import Record
from nsdt.reports.results import Results, known_first, model_label
from nsdt.reports.table import MISSING, Blank, Cell, Number, Table, count

USUAL_MODELS = ("ramp_rules", "gnsdt", "dtree", "figs")
RIVALS = ("dtree", "figs")
COUNTING = "A tree's conditions are its splits, each counted once; a rule's are counted per rule."


@dataclass(frozen=True)
class Point:
    """One model at one size, averaged over seeds."""

    variant: str
    n_conditions: float
    val_accuracy: float
    accuracy: Number | Blank

    @property
    def cells(self) -> list[Cell]:
        return [count(round(self.n_conditions)), self.accuracy]


def _n_conditions(run: Record) -> int | None:
    return run.rules.n_conditions if run.rules else run.n_splits


def _sized(results: Results) -> list[Record]:
    runs = (run for run in results.records if run.variant.startswith("size_"))
    return [run for run in runs if _n_conditions(run) is not None]


def points(results: Results, dataset: str, model: str) -> list[Point]:
    """The model's default fit and its fits of other sizes, the smallest first."""
    found = []
    for variant in sorted({"default", *(run.variant for run in _sized(results))}):
        runs = results.runs(dataset, model, variant).values()
        if counts := [n for n in map(_n_conditions, runs) if n is not None]:
            val = fmean(run.metrics.val.balanced_accuracy for run in runs)
            test = results.accuracy(dataset, model, variant)
            found.append(Point(variant, fmean(counts), val, test))
    return sorted(found, key=lambda point: point.n_conditions)


def sized_datasets(results: Results) -> list[str]:
    return known_first((run.dataset for run in _sized(results)), results.datasets)


def sized_models(results: Results) -> list[str]:
    return known_first([*USUAL_MODELS, *(run.model for run in _sized(results))], USUAL_MODELS)


def _best_within(rival: list[Point], n_conditions: float) -> Point | None:
    """The best on validation rows, up to the first size that has as many conditions."""
    n_smaller = sum(point.n_conditions < n_conditions for point in rival)
    return max(rival[: n_smaller + 1], key=lambda point: point.val_accuracy, default=None)


def matched_table(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for dataset in sized_datasets(results):
        for ramp in points(results, dataset, "ramp_rules"):
            if ramp.variant == "default":
                row = [results.label(dataset), *ramp.cells]
                for model in RIVALS:
                    best = _best_within(points(results, dataset, model), ramp.n_conditions)
                    row += best.cells if best else [MISSING, MISSING]
                rows.append(row)
    labels = map(model_label, ("ramp_rules", *RIVALS))
    return results.table(
        "table2c",
        "Table 2c. Ramp rules beside trees with as many conditions",
        "Balanced accuracy on the test rows: mean ± standard deviation over seeds. Each rival "
        "takes the size that does best on validation rows, up to the first that has as many "
        f"conditions as the ramp rules. {COUNTING}",
        ["Dataset", *(name for label in labels for name in (f"{label} conditions", label))],
        rows,
    )


def sizes_table(results: Results) -> Table:
    return results.table(
        "table2d",
        "Table 2d. Accuracy at each size",
        "Balanced accuracy on the test rows, and the mean number of conditions. The limit is on "
        f"ramp rules' rules, G-NSDT's and DTree's leaves, and FIGS's splits; the default is "
        f"the size in Tables 2 and 2b. {COUNTING}",
        ["Dataset", "Model", "Limit", "Conditions", "Accuracy"],
        [
            [
                results.label(dataset),
                model_label(model),
                point.variant.removeprefix("size_"),
                *point.cells,
            ]
            for dataset in sized_datasets(results)
            for model in sized_models(results)
            for point in points(results, dataset, model)
        ],
    )
