"""Tables 2c and 2d: accuracy against the number of conditions that a reader has to take in."""

from dataclasses import dataclass
from statistics import fmean

from nsdt.records.record import Record
from nsdt.reports.labels import known_first, model_label
from nsdt.reports.paper.results import Results
from nsdt.reports.table import MISSING, Blank, Cell, Number, Table, count

USUAL_MODELS = ("ramp_rules", "gnsdt", "dtree", "figs")
TREE_MODELS = ("dtree", "figs")
SIMPLIFIED_LABEL = "G-NSDT, simplified"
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
    variants = {"default", *(run.variant for run in _sized(results))}
    return _points(results, dataset, model, variants)


def simplified_points(results: Results, dataset: str) -> list[Point]:
    """G-NSDT's default fit after simplifying, the smallest first."""
    variants = {name for name in results.variants("gnsdt") if name.startswith("simplified_")}
    return _points(results, dataset, "gnsdt", variants)


def _points(results: Results, dataset: str, model: str, variants: set[str]) -> list[Point]:
    found = []
    for variant in sorted(variants):
        runs = results.runs(dataset, model, variant).values()
        if counts := [n for n in map(_n_conditions, runs) if n is not None]:
            val = fmean(run.metrics.val.balanced_accuracy or 0 for run in runs)
            test = results.score(dataset, model, variant)
            found.append(Point(variant, fmean(counts), val, test))
    return sorted(found, key=lambda point: point.n_conditions)


def sized_datasets(results: Results) -> list[str]:
    return known_first((run.dataset for run in _sized(results)), results.datasets)


def curves(results: Results, dataset: str) -> dict[str, list[Point]]:
    """The points of each model, by its label."""
    models = known_first([*USUAL_MODELS, *(run.model for run in _sized(results))], USUAL_MODELS)
    by_label = {model_label(model): points(results, dataset, model) for model in models}
    by_label[SIMPLIFIED_LABEL] = simplified_points(results, dataset)
    return by_label


def _best_within(candidates: list[Point], n_conditions: float) -> Point | None:
    """The best on validation rows, up to the first size that has as many conditions."""
    n_smaller = sum(point.n_conditions < n_conditions for point in candidates)
    return max(candidates[: n_smaller + 1], key=lambda point: point.val_accuracy, default=None)


def matched_table(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for dataset in sized_datasets(results):
        for ramp in points(results, dataset, "ramp_rules"):
            if ramp.variant == "default":
                row = [results.label(dataset), *ramp.cells]
                for model in TREE_MODELS:
                    best = _best_within(points(results, dataset, model), ramp.n_conditions)
                    row += best.cells if best else [MISSING, MISSING]
                rows.append(row)
    labels = map(model_label, ("ramp_rules", *TREE_MODELS))
    return results.table(
        "table2c",
        "Table 2c. Ramp rules beside trees with as many conditions",
        "Balanced accuracy on the test rows: mean ± standard deviation over seeds. Each tree "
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
        "ramp rules' rules, G-NSDT's and DTree's leaves, FIGS's splits, and a simplified model's "
        f"conditions; the default is the size in Tables 2 and 2b. {COUNTING}",
        ["Dataset", "Model", "Limit", "Conditions", "Accuracy"],
        [
            [results.label(dataset), label, point.variant.rpartition("_")[2], *point.cells]
            for dataset in sized_datasets(results)
            for label, curve in curves(results, dataset).items()
            for point in curve
        ],
    )
