"""nsdt evaluate: score a model on a labelled file."""

from nsdt.cli import options
from nsdt.cli.options import ModelFile, TableFile, Threshold, read_options
from nsdt.cli.printing import outcome, print_scores, print_table, say, warn


def evaluate(
    model: ModelFile,
    file: TableFile,
    threshold: Threshold = 0.5,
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
    from nsdt.metrics import confusion, score
    from nsdt.rules.ruleset import RuleSet

    reading = read_options(separator, decimal, encoding, header_line, sheet, day_first, missing)
    rules = RuleSet.load(model)
    table = read_labelled(rules, file, reading)
    probability = rules.predict_proba(table.X)[:, 1]

    say(f"{file.name}: {len(table.y):,} rows, {table.y.mean():.1%} with {outcome(rules)}")
    say()
    print_scores({"score": score(table.y, probability, threshold)})
    say(f"\nRows at threshold {threshold:g}:")
    counts = zip(rules.labels, confusion(table.y, probability > threshold), strict=True)
    print_table(
        ["", *(f"predicted {label}" for label in rules.labels)],
        [[f"actually {label}", *(f"{n:,}" for n in row)] for label, row in counts],
        align="lrr",
    )
    warn(table.warnings(rules))
