"""nsdt evaluate: score a model on a labelled file."""

from typing import TYPE_CHECKING, Any

from nsdt.cli import options
from nsdt.cli.options import ModelFile, TableFile, Threshold, read_options
from nsdt.cli.printing import print_scores, print_table, say, warn

if TYPE_CHECKING:
    from numpy.typing import NDArray


def evaluate(
    model: ModelFile,
    file: TableFile,
    threshold: Threshold = None,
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
    from nsdt.explain.inputs import read_labelled
    from nsdt.explain.scores import predicted_classes, predictions_of, score_predictions
    from nsdt.explain.words import outcome
    from nsdt.metrics import confusion
    from nsdt.rules.ruleset import RuleSet

    reading = read_options(separator, decimal, encoding, header_line, sheet, day_first, missing)
    rules = RuleSet.load(model)
    threshold = options.threshold_for(rules, threshold)
    table = read_labelled(rules, file, reading, sample_weight=sample_weight)
    y, predictions = table.actual.y, predictions_of(rules, table.X)
    scores = score_predictions(rules.objective, table.actual, predictions, threshold)

    is_binary = rules.objective.task == "binary"
    rows = f"{y.mean():.1%} with" if is_binary else "scored on"
    say(f"{file.name}: {len(y):,} rows, {rows} {outcome(rules)}")
    if weights := [repr(name) for name in (rules.exposure, sample_weight) if name is not None]:
        say(f"The scores weigh each row by {' times '.join(weights)}.")
    say()
    print_scores(rules.objective, {"score": scores})
    if rules.labels:
        say(f"\nRows at threshold {threshold:g}:" if is_binary else "\nRows by class:")
        counts = confusion(y, predicted_classes(predictions, threshold), len(rules.labels))
        _print_classes(rules.labels, counts)
    warn(table.warnings(rules))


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
