"""Tables 1 and 2: the datasets, and every model's scores on them."""

from collections.abc import Sequence

from nsdt.reports.labels import PAPER_MODELS, model_label
from nsdt.reports.paper.results import Results
from nsdt.reports.paper.values import PAPER_ACCURACY, PAPER_DATA_FACTS
from nsdt.reports.table import (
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
            bold_best([results.score(dataset, model) for model in models]),
            [number(PAPER_ACCURACY.get((dataset, model))) for model in models],
            [results.published.score(dataset, model) for model in models],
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
            [results.score(dataset, model) for model in models],
            published=[results.published.score(dataset, model) for model in models],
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
        bold_best([results.score(dataset, model, metric="auc") for model in models])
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
