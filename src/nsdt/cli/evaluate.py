"""nsdt evaluate: score a model on a labelled file."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from nsdt.cli import options
from nsdt.cli.options import ModelFile, TableFile, Threshold, read_options
from nsdt.cli.printing import print_table, say, warn

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

    from nsdt.ruleset import RuleSet

_BY_GROUP = {  # the scores of each group; more would not fit a line
    "binary": ("positive_rate", "mean_probability", "predicted_positive", "auc", "ks", "gini"),
    "multiclass": ("accuracy", "balanced_accuracy", "auc", "log_loss"),
    "regression": ("mean_target", "mean_prediction", "deviance_explained", "r2", "gini", "mae"),
}


def evaluate(
    model: ModelFile,
    file: TableFile,
    threshold: Threshold = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Also score each level or band of any column."),
    ] = None,
    gains: Annotated[
        bool, typer.Option("--gains", help="Also show each tenth of the rows, highest first.")
    ] = False,
    sample_weight: options.SampleWeight = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
    day_first: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Score a model on a file that has its target column."""
    from nsdt.explain.effects import outcome
    from nsdt.explain.scores import (
        RANKING_TITLES,
        gains_table,
        predicted_classes,
        score_table,
        score_titles,
        value_text,
    )
    from nsdt.ruleset import RuleSet
    from nsdt.table.scores import confusion
    from nsdt.workflow.scoring import read_labelled

    reading = read_options(separator, decimal, encoding, header_line, sheet, day_first, missing)
    rules = RuleSet.load(model)
    threshold = options.threshold_for(rules, threshold)
    table = read_labelled(rules, file, reading, sample_weight=sample_weight, by=by)
    y, predictions = table.actual.y, rules.predictions(table.X)
    scores = score_table(rules.objective, table.actual, predictions, table.by, threshold)
    bands = gains_table(rules, table.actual, predictions) if gains else None

    is_binary = rules.objective.task == "binary"
    rows = f"{y.mean():.1%} with" if is_binary else "scored on"
    say(f"{file.name}: {len(y):,} rows, {rows} {outcome(rules)}")
    if weights := [repr(name) for name in (rules.exposure, sample_weight) if name is not None]:
        say(f"The scores weigh each row by {' times '.join(weights)}.")
    say()
    first, *others = score_titles(rules.objective, with_means=True).items()
    titles = dict([first, *RANKING_TITLES.items(), *others])
    overall = [[titles[k], value_text(scores[k].iloc[0], k)] for k in titles if k in scores]
    print_table(["", "score"], overall, align="lr")
    if rules.labels:
        say(f"\nRows at threshold {threshold:g}:" if is_binary else "\nRows by class:")
        counts = confusion(y, predicted_classes(predictions, threshold), len(rules.labels))
        _print_classes(rules.labels, counts)
    if bands is not None:
        _print_gains(rules, bands)
    if by is not None:
        titles |= {"positive_rate": "actual rate", "predicted_positive": f"above {threshold:g}"}
        keys = [key for key in _BY_GROUP[rules.objective.task] if key in titles]
        groups = [
            [str(name), f"{row['n_rows']:,.0f}", *(value_text(row[key], key) for key in keys)]
            for name, row in scores.iloc[1:].iterrows()
        ]
        say()
        print_table(
            [by, "rows", *map(titles.__getitem__, keys)], groups, align="lr" + "r" * len(keys)
        )
    warn(table.warnings(rules))


def _print_gains(rules: "RuleSet", bands: "pd.DataFrame") -> None:
    from nsdt.rules.printing import amount_text

    amount = "{:.1%}".format if rules.labels else amount_text
    total = "positives" if rules.labels else "total"
    columns = {
        "n_rows": ("rows", "{:,}".format),
        "lowest_prediction": ("from", amount),
        "mean_prediction": ("predicted", amount),
        "mean_actual": ("actual", amount),
        "lift": ("lift", "{:.2f}".format),
        "cumulative_rows": (
            f"{'rows' if rules.exposure is None else 'exposure'} so far",
            "{:.0%}".format,
        ),
        "cumulative_actual": (f"{total} so far", "{:.1%}".format),
    }
    # An amount that may be negative has no lift and no share.
    texts = {
        title: bands[k].map(text) for k, (title, text) in columns.items() if not bands[k].hasnans
    }
    say("\nGains, from the highest predictions down:")
    print_table(
        ["band", *texts],
        zip(bands.index.map(str), *texts.values(), strict=True),
        align="r" * (1 + len(texts)),
    )


def _print_classes(labels: tuple[Any, ...], counts: "NDArray[Any]") -> None:
    from nsdt.explain.scores import MAX_MATRIX_CLASSES, class_summaries

    if len(labels) <= MAX_MATRIX_CLASSES:
        prefix, corner = ("predicted ", "") if len(labels) == 2 else ("", "predicted")
        pairs = zip(labels, counts, strict=True)
        print_table(
            [corner, *(f"{prefix}{label}" for label in labels)],
            [[f"actually {label}", *(f"{n:,}" for n in row)] for label, row in pairs],
            align="l" + "r" * len(labels),
        )
        return
    rows = []
    for label, n_rows, recall, precision, mistaken_for in class_summaries(labels, counts):
        shares = ["undefined" if s is None else f"{s:.3f}" for s in (recall, precision)]
        rows.append([label, f"{n_rows:,}", *shares, mistaken_for or ""])
    print_table(["class", "rows", "recall", "precision", "most mistaken for"], rows, align="lrrrl")
