"""Tables 1 and 2: the datasets, and every model's accuracy on them."""

from collections.abc import Sequence

from nsdt.reports.paper import values as paper
from nsdt.reports.results import Results, model_label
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
    label: str, ours: Figures, printed: Figures = (), published: Figures = ()
) -> list[list[Cell]]:
    """Our figures, and below them the paper's and the published ones, where there are any."""
    rows: list[list[Cell]] = [[label, "These runs", *ours]]
    if any(isinstance(cell, Number) for cell in printed):
        printed = [*printed, *[NOT_APPLICABLE] * (len(ours) - len(printed))]
        rows.append([label, "Paper", *printed])
        rows.append([label, "Difference", *map(difference, ours, printed)])
    if any(isinstance(cell, Number) for cell in published):
        rows.append([label, "Published", *map(if_present, published)])
    return rows


def datasets_table(results: Results) -> Table:
    rows = []
    for dataset in results.datasets:
        data = results.data(dataset)
        sizes = map(count, (data.n_rows, data.n_numeric, data.n_categorical))
        ratio = number((data.n_rows - data.n_positive) / data.n_positive, 1)
        split = map(count, (data.n_train, data.n_val, data.n_test))
        printed = list(map(number, paper.DATA_FACTS.get(dataset, ()), (0, 0, 0, 1)))
        rows += source_rows(results.label(dataset), [*sizes, ratio, *split], printed)
    return results.table(
        "table1",
        "Table 1. Datasets",
        "Rows after cleaning, numeric and categorical features, the ratio of negative to "
        "positive rows, and the split. Difference: these runs minus the paper.",
        ["Dataset", "Source", "Rows", "Numeric", "Categorical", "Ratio", "Train", "Val", "Test"],
        rows,
    )


def accuracy_table(results: Results) -> Table:
    models = [model for model in results.models() if model in paper.MODELS]
    rows = []
    for dataset in results.datasets if models else ():
        rows += source_rows(
            results.label(dataset),
            bold_best([results.accuracy(dataset, model) for model in models]),
            [number(paper.ACCURACY.get((dataset, model))) for model in models],
            [results.published.accuracy(dataset, model) for model in models],
        )
    absent = [label for model, label in paper.MODELS.items() if model not in models]
    return results.table(
        "table2",
        "Table 2. Balanced accuracy",
        "On the test rows: mean ± standard deviation over seeds, the best in bold."
        + (f" Missing altogether: {', '.join(absent)}." if absent else ""),
        ["Dataset", "Source", *map(model_label, models)],
        rows,
    )


def other_models_table(results: Results) -> Table:
    others = [model for model in results.models() if model not in paper.MODELS]
    models = [model for model in results.models() if model == "gnsdt"] + others
    rows = []
    for dataset in results.datasets if others else ():
        rows += source_rows(
            results.label(dataset),
            [results.accuracy(dataset, model) for model in models],
            published=[results.published.accuracy(dataset, model) for model in models],
        )
    return results.table(
        "table2b",
        "Table 2b. Models that the paper does not have",
        "Balanced accuracy on the test rows: mean ± standard deviation over seeds.",
        ["Dataset", "Source", *map(model_label, models)],
        rows,
    )
