"""Tables 1 to 3: the datasets, the models' scores, scores by size, and the ablation."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from nsdt.reports.paper.results import Results
from nsdt.reports.paper.values import PAPER_ABLATION, PAPER_ACCURACY, PAPER_DATA_FACTS
from nsdt.reports.runs import (
    PAPER_MODELS,
    VALIDITIES,
    known_first,
    main_metric,
    model_label,
    values_of,
)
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
    "paper_to_the_letter": "Our literal reading",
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
    "paper_to_the_letter": "NSDT, our literal reading",
}
ABLATIONS = {*VARIANTS, *NSDT_VARIANTS, "no_set_shift"} - {"default"}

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
        in_paper = list(map(number, PAPER_DATA_FACTS.get(dataset, ()), (0, 0, 0, 1)))
        rows += source_rows(results.label(dataset), [*sizes, ratio, *split], in_paper)
    split_text = "the split of one fold" if results.datasets_with_folds else "the split"
    return results.table(
        "Table 1. Datasets",
        "Rows after cleaning, numeric and categorical features, the ratio of negative to "
        f"positive rows, and {split_text}. Difference: these runs minus the paper.",
        ["Dataset", "Source", "Rows", "Numeric", "Categorical", "Ratio", "Train", "Val", "Test"],
        rows,
    )


def _accuracy_table(
    results: Results, title: str, caption: str, models: list[str], is_the_papers: bool
) -> Table:
    rows = []
    for dataset in results.datasets:
        ours = [results.mean(dataset, model) for model in models]
        in_paper = [number(PAPER_ACCURACY.get((dataset, m))) for m in models if is_the_papers]
        published = [results.published.mean(dataset, model) for model in models]
        ours = bold_best(ours) if is_the_papers else ours
        rows += source_rows(results.label(dataset), ours, in_paper, published)
    return results.table(title, caption, ["Dataset", "Source", *map(model_label, models)], rows)


def accuracy_table(results: Results) -> Table:
    models = [model for model in results.models() if model in PAPER_MODELS]
    caption = "On the test rows: mean ± standard deviation over seeds, the best in bold."
    if absent := [label for model, label in PAPER_MODELS.items() if model not in models]:
        caption += f" Missing altogether: {', '.join(absent)}."
    return _accuracy_table(
        results, "Table 2. Balanced accuracy", caption, models, is_the_papers=True
    )


def other_models_table(results: Results) -> Table:
    models = [model for model in results.models() if model not in PAPER_MODELS]
    if models and "gnsdt" in results.models():
        models.insert(0, "gnsdt")
    title = "Table 2b. Models that the paper does not have"
    caption = "Balanced accuracy on the test rows: mean ± standard deviation over seeds."
    return _accuracy_table(results, title, caption, models, is_the_papers=False)


def auc_table(results: Results) -> Table:
    """One row for each model, since all of them side by side would not fit a page."""
    models, datasets = results.models(), results.datasets
    columns = [
        bold_best([results.mean(dataset, model, metric="auc") for model in models])
        for dataset in datasets
    ]
    source = "Table 2" if set(models) <= PAPER_MODELS.keys() else "Tables 2 and 2b"
    return results.table(
        "Table 2e. AUC",
        "On the test rows: mean ± standard deviation over seeds, the best in bold. The paper "
        f"reports no AUC. The fits are those of {source}.",
        ["Model", *map(results.label, datasets)],
        [list(row) for row in zip(map(model_label, models), *columns, strict=True)],
    )


class Point(NamedTuple):
    """One model at one size, averaged over seeds."""

    variant: str
    n_conditions: float
    val_accuracy: float
    accuracy: Number | Blank

    @property
    def cells(self) -> list[Cell]:
        return [count(round(self.n_conditions)), self.accuracy]


def _points(
    results: Results, dataset: str, model: str, prefixes: tuple[str, ...] = ("default", "size_")
) -> list[Point]:
    """The model's variants whose names have one of the prefixes, the smallest first."""
    found = []
    for variant in sorted(name for name in results.variants(model) if name.startswith(prefixes)):
        runs = results.runs(dataset, model, variant)
        if counts := values_of(runs, "n_conditions"):
            val = fmean(values_of(runs, f"val_{main_metric(runs[0])}") or [0])
            found.append(Point(variant, fmean(counts), val, results.mean(dataset, model, variant)))
    return sorted(found, key=lambda point: point.n_conditions)


def curves(results: Results) -> dict[str, dict[str, list[Point]]]:
    """The points by dataset and model label, for the datasets that have runs of several sizes."""
    sized = [run for run in results.records if run.variant.startswith("size_")]
    sized = [run for run in sized if values_of([run], "n_conditions")]
    models = known_first([*USUAL_MODELS, *(run.model for run in sized)], USUAL_MODELS)
    return {
        dataset: {model_label(model): _points(results, dataset, model) for model in models}
        | {
            model_label(model) + SIMPLIFIED_SUFFIX: _points(
                results, dataset, model, ("simplified_",)
            )
            for model in results.node_models
        }
        for dataset in known_first((run.dataset for run in sized), results.datasets)
    }


def _best_within(candidates: list[Point], n_conditions: float) -> Point | None:
    """The best on validation rows, up to the first size that has as many conditions."""
    n_smaller = sum(point.n_conditions < n_conditions for point in candidates)
    return max(candidates[: n_smaller + 1], key=lambda point: point.val_accuracy, default=None)


def matched_table(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for dataset in curves(results):
        for ramp in _points(results, dataset, "ramp_rules", ("default",)):
            row = [results.label(dataset), *ramp.cells]
            for model in TREE_MODELS:
                best = _best_within(_points(results, dataset, model), ramp.n_conditions)
                row += best.cells if best else [MISSING, MISSING]
            rows.append(row)
    labels = map(model_label, ("ramp_rules", *TREE_MODELS))
    return results.table(
        "Table 2c. Ramp rules beside trees with as many conditions",
        "Balanced accuracy on the test rows: mean ± standard deviation over seeds. Each tree "
        "takes the size that does best on validation rows, up to the first that has as many "
        f"conditions as the ramp rules. {COUNTING}",
        ["Dataset", *(name for label in labels for name in (f"{label} conditions", label))],
        rows,
    )


def sizes_table(results: Results) -> Table:
    return results.table(
        "Table 2d. Accuracy at each size",
        "Balanced accuracy on the test rows, and the mean number of conditions. The limit is on "
        "ramp rules' rules, G-NSDT's and DTree's leaves, FIGS's splits, and a simplified model's "
        f"conditions; the default is the size in Tables 2 and 2b. {COUNTING}",
        ["Dataset", "Model", "Limit", "Conditions", "Accuracy"],
        [
            [results.label(dataset), label, point.variant.rpartition("_")[2], *point.cells]
            for dataset, by_label in curves(results).items()
            for label, curve in by_label.items()
            for point in curve
        ],
    )


def _ablation_labels(results: Results, dataset: str, model: str) -> dict[str, str]:
    """The labels of the rows of G-NSDT, or of a variant of it, by the records' variant."""
    labels = dict(VARIANTS)
    if results.runs(dataset, model, "no_set_shift"):
        labels["no_set_shift"] = "Tree start, no set shift"
    # Leaving out each regularizer is slow, so only datasets with such a run list them.
    usual = [f"without_{name}" for name in REGULARIZERS]
    without = (variant for variant in results.variants(model) if variant.startswith("without_"))
    present = [variant for variant in without if results.runs(dataset, model, variant)]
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


def _ablation_rows(
    results: Results, dataset: str, model: str, labels: dict[str, str]
) -> list[list[Cell]]:
    scores = [results.mean(dataset, model, variant) for variant in labels]
    if model != "nsdt":
        scores = bold_best(scores)
    rows: list[list[Cell]] = []
    for (variant, label), score in zip(labels.items(), scores, strict=True):
        in_paper = number(PAPER_ABLATION.get((dataset, model, variant)))
        validity = [results.mean(dataset, model, variant, kind) for kind in VALIDITIES]
        published = if_present(results.published.mean(dataset, model, variant))
        beside = in_paper, difference(score, in_paper), published
        rows.append([results.label(dataset), label, score, *validity, *beside])
    return rows


def ablation_table(results: Results) -> Table:
    rows = []
    has_ablation = any(
        run.variant.startswith("without_") or run.variant in ABLATIONS for run in results.records
    )
    for dataset in results.datasets if has_ablation else []:
        for model in results.node_models:
            labels = _ablation_labels(results, dataset, model)
            rows += _ablation_rows(results, dataset, model, labels)
        labels = {v: text for v, text in NSDT_VARIANTS.items() if results.runs(dataset, "nsdt", v)}
        if labels.keys() - {"default"}:
            rows += _ablation_rows(results, dataset, "nsdt", labels)
    caption = (
        "Balanced accuracy on the test rows, G-NSDT's best in bold, and the share of valid nodes: "
        "mean ± standard deviation over seeds. The tree start, the default here, makes each "
        "node a soft copy of its split, valid before any training. The paper describes no such "
        f"step. {results.describe_literal_reading()}"
    )
    if "no_set_shift" in results.variants("gnsdt"):
        caption += " The set shift, which makes sets start a little too true, is our addition too."
    if "set_per_branch" in results.variants("nsdt"):
        caption += " As we read the paper, the two branches of an NSDT split share one set."
    header = ["Dataset", "Variant", "Accuracy", "Valid numeric %", "Valid categorical %"]
    header += ["Paper", "Difference", "Published"]
    return results.table("Table 3. G-NSDT with and without its regularizers", caption, header, rows)
