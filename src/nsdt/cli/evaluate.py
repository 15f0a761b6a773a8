"""nsdt evaluate: score a model on a labelled file."""

from typing import TYPE_CHECKING

from nsdt.cli.options import ModelFile, TableFile, Threshold, reads_a_table
from nsdt.cli.printing import outcome, print_scores, print_table, say, warn

if TYPE_CHECKING:
    from nsdt.io.options import ReadOptions


@reads_a_table
def evaluate(
    model: ModelFile, file: TableFile, threshold: Threshold = 0.5, *, reading: "ReadOptions"
) -> None:
    """Score a model on a file that has its target column."""
    from nsdt.explain.inputs import options_for, read_labelled
    from nsdt.metrics import confusion, score
    from nsdt.rules.ruleset import RuleSet

    rules = RuleSet.load(model)
    reading = options_for(rules, reading)
    table = read_labelled(file, rules.columns, rules.target, rules.labels, reading)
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
