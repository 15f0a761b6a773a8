"""Tables 1 to 3: the datasets, the models' scores, scores by size, and the ablation."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from nsdt.records.record import Record
from nsdt.reports.paper.results import Grid, Results
from nsdt.reports.paper.values import (
    PAPER_ACCURACY,
    PAPER_ACCURACY_WITHOUT_REGULARIZERS,
    PAPER_DATA_FACTS,
)
from nsdt.reports.runs import PAPER_MODELS, known_first, main_metric, measure, model_label
from nsdt.reports.table import (
    MISSING,
    NOT_APPLICABLE,
    Blank,
    Cell,
    Number,
    Table,
    bold_best,
    count,
    difference,
    if_present,
    number,
)

USUAL_MODELS = ("ramp_rules", "gnsdt", "dtree", "figs")
TREE_MODELS = ("dtree", "figs")
SIMPLIFIED_SUFFIX = ", simplified"
COUNTING = "A tree's conditions are its splits, each counted once; a rule's are counted per rule."

VARIANTS = {
    "default": "Tree start",
    "no_regularizers": "Tree start, no regularizers",
    "random_start": "Random start",
    "random_start_no_regularizers": "Random start, no regularizers",
    "paper_to_the_letter": "Paper to the letter",
}
REGULARIZERS = (
    "reflexivity",
    "antisymmetry",
    "transitivity",
    "ranking",
    "monotonicity",
    "consistency",
    "inclusiveness",
)
NSDT_VARIANTS = {
    "default": "NSDT, one set per split",
    "set_per_branch": "NSDT, one set per branch",
}

Figures = Sequence[Number | Blank]


def source_rows(
    label: str, ours: Figures, in_paper: Figures = (), published: Figures = ()
) -> list[list[Cell]]:
    """Our figures, and below them the paper's and the published ones, where there are any."""
    if not ours:
        return []
    rows: list[list[Cell]] = [[label, "These runs", *ours]]
    if any(isinstance(cell, Number) for cell in in_paper):
        in_paper = [*in_paper, *[NOT_APPLICABLE] * (len(ours) - len(in_paper))]
        rows.append([label, "Paper", *in_paper])
        rows.append([label, "Difference", *map(difference, ours, in_paper)])
    if any(isinstance(cell, Number) for cell in published):
        rows.append([label, "Published", *map(if_present, published)])
    return rows


def datasets_table(results: Results) -> Table:
    rows = []
    for dataset in results.datasets:
        data = results.data(dataset)
        sizes = map(count, (data.n_rows, data.n_numeric, data.n_categorical))
        n_positive = data.n_positive
        ratio = number((data.n_rows - n_positive) / n_positive if n_positive else None, 1)
        split = map(count, (data.n_train, data.n_val, data.n_test))
        in_paper: list[Number | Blank] = []
        if dataset in PAPER_DATA_FACTS:
            *paper_sizes, paper_ratio = PAPER_DATA_FACTS[dataset]
            in_paper = [*(number(size, 0) for size in paper_sizes), number(paper_ratio, 1)]
        rows += source_rows(results.label(dataset), [*sizes, ratio, *split], in_paper)
    split_text = "the split of one fold" if results.datasets_with_folds else "the split"
    return results.table(
        "table1",
        "Table 1. Datasets",
        "Rows after cleaning, numeric and categorical features, the ratio of negative to "
        f"positive rows, and {split_text}. Difference: these runs minus the paper.",
        ["Dataset", "Source", "Rows", "Numeric", "Categorical", "Ratio", "Train", "Val", "Test"],
        rows,
    )


def accuracy_table(results: Results) -> Table:
    models = [model for model in results.models() if model in PAPER_MODELS]
    rows = []
    for dataset in results.datasets:
        rows += source_rows(
            results.label(dataset),
            bold_best([results.mean(dataset, model) for model in models]),
            [number(PAPER_ACCURACY.get((dataset, model))) for model in models],
            [results.published.mean(dataset, model) for model in models],
        )
    caption = "On the test rows: mean ± standard deviation over seeds, the best in bold."
    if absent := [label for model, label in PAPER_MODELS.items() if model not in models]:
        caption += f" Missing altogether: {', '.join(absent)}."
    header = ["Dataset", "Source", *map(model_label, models)]
    return results.table("table2", "Table 2. Balanced accuracy", caption, header, rows)


def other_models_table(results: Results) -> Table:
    models = [model for model in results.models() if model not in PAPER_MODELS]
    if models and "gnsdt" in results.models():
        models.insert(0, "gnsdt")
    rows = []
    for dataset in results.datasets:
        rows += source_rows(
            results.label(dataset),
            [results.mean(dataset, model) for model in models],
            published=[results.published.mean(dataset, model) for model in models],
        )
    return results.table(
        "table2b",
        "Table 2b. Models that the paper does not have",
        "Balanced accuracy on the test rows: mean ± standard deviation over seeds.",
        ["Dataset", "Source", *map(model_label, models)],
        rows,
    )


def auc_table(results: Results) -> Table:
    """One row for each model, since all of them side by side would not fit a page."""
    models, datasets = results.models(), results.datasets
    columns = [
        bold_best([results.mean(dataset, model, metric="auc") for model in models])
        for dataset in datasets
    ]
    return results.table(
        "table2e",
        "Table 2e. AUC",
        "On the test rows: mean ± standard deviation over seeds, the best in bold. The paper "
        "reports no AUC. The fits are those of Tables 2 and 2b.",
        ["Model", *map(results.label, datasets)],
        [
            [model_label(model), *(column[i] for column in columns)]
            for i, model in enumerate(models)
        ],
    )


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


def _sized(results: Results) -> list[Record]:
    runs = (run for run in results.records if run.variant.startswith("size_"))
    return [run for run in runs if measure(run, "n_conditions") is not None]


def points(results: Results, dataset: str, model: str) -> list[Point]:
    """The model's default fit and its fits of other sizes, the smallest first."""
    variants = {"default", *(run.variant for run in _sized(results))}
    return _points(results, dataset, model, variants)


def _points(results: Results, dataset: str, model: str, variants: set[str]) -> list[Point]:
    found = []
    for variant in sorted(variants):
        runs = results.runs(dataset, model, variant).values()
        if counts := [n for run in runs if (n := measure(run, "n_conditions")) is not None]:
            val = fmean(measure(run, f"val_{main_metric(run)}") or 0 for run in runs)
            test = results.mean(dataset, model, variant)
            found.append(Point(variant, fmean(counts), val, test))
    return sorted(found, key=lambda point: point.n_conditions)


def sized_datasets(results: Results) -> list[str]:
    return known_first((run.dataset for run in _sized(results)), results.datasets)


def curves(results: Results, dataset: str) -> dict[str, list[Point]]:
    """The points of each model, by its label."""
    models = known_first([*USUAL_MODELS, *(run.model for run in _sized(results))], USUAL_MODELS)
    by_label = {model_label(model): points(results, dataset, model) for model in models}
    for model in results.node_models:
        variants = {name for name in results.variants(model) if name.startswith("simplified_")}
        by_label[model_label(model) + SIMPLIFIED_SUFFIX] = _points(
            results, dataset, model, variants
        )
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


def validity_cells(grid: Grid, dataset: str, model: str, variant: str) -> list[Number | Blank]:
    kinds = ("valid_numeric", "valid_categorical")
    return [grid.mean(dataset, model, variant, kind, percent=True, digits=1) for kind in kinds]


def _ablation_labels(results: Results, dataset: str, model: str) -> dict[str, str]:
    """The labels of the rows of G-NSDT, or of a variant of it, by the records' variant."""
    labels = dict(VARIANTS)
    if results.runs(dataset, model, "no_set_shift"):
        labels["no_set_shift"] = "Tree start, no set shift"
    # Leaving out each regularizer is slow, so only datasets with such a run list them.
    usual = [f"without_{name}" for name in REGULARIZERS]
    present = [
        variant
        for variant in results.variants(model)
        if variant.startswith("without_") and results.runs(dataset, model, variant)
    ]
    if present:
        for variant in known_first(usual + present, usual):
            labels[variant] = f"Tree start, no {variant.removeprefix('without_')}"
    if model in PAPER_MODELS:
        return labels
    # Another model may have another start by default, and shows only the fits that it has.
    return {
        variant: f"{model}: {label.replace('Tree start', 'Default')}"
        for variant, label in labels.items()
        if results.runs(dataset, model, variant)
    }


def _paper_accuracy(dataset: str, model: str, variant: str) -> float | None:
    if model in PAPER_MODELS and variant.endswith("no_regularizers"):
        return PAPER_ACCURACY_WITHOUT_REGULARIZERS.get(dataset)
    return PAPER_ACCURACY.get((dataset, model)) if variant in VARIANTS else None


def _ablation_rows(
    results: Results, dataset: str, model: str, labels: dict[str, str]
) -> list[list[Cell]]:
    scores = [results.mean(dataset, model, variant) for variant in labels]
    if labels is not NSDT_VARIANTS:
        scores = bold_best(scores)
    rows: list[list[Cell]] = []
    for (variant, label), score in zip(labels.items(), scores, strict=True):
        in_paper = number(_paper_accuracy(dataset, model, variant))
        rows.append(
            [
                results.label(dataset),
                label,
                score,
                *validity_cells(results, dataset, model, variant),
                in_paper,
                difference(score, in_paper),
                if_present(results.published.mean(dataset, model, variant)),
            ]
        )
    return rows


def ablation_table(results: Results) -> Table:
    rows = []
    for dataset in results.datasets:
        for model in results.node_models:
            rows += _ablation_rows(
                results, dataset, model, _ablation_labels(results, dataset, model)
            )
        if results.runs(dataset, "nsdt", "set_per_branch"):
            rows += _ablation_rows(results, dataset, "nsdt", NSDT_VARIANTS)
    caption = (
        "Balanced accuracy on the test rows, G-NSDT's best in bold, and the share of valid nodes: "
        "mean ± standard deviation over seeds. The tree start, the default here, makes each "
        "node a soft copy of its split, valid before any training. The paper describes no such "
        "step. To the letter is our reading of it: a random start with equal-width bins."
    )
    if "no_set_shift" in results.variants("gnsdt"):
        caption += " The set shift, which makes sets start a little too true, is our addition too."
    if "set_per_branch" in results.variants("nsdt"):
        caption += " The paper's NSDT has one set per split, shared by its two branches."
    return results.table(
        "table3",
        "Table 3. G-NSDT with and without its regularizers",
        caption,
        [
            *["Dataset", "Variant", "Accuracy", "Valid numeric %", "Valid categorical %"],
            *["Paper", "Difference", "Published"],
        ],
        rows,
    )
