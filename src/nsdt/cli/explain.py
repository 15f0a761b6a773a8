"""nsdt explain: show how one row gets its score."""

from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Annotated

import typer

from nsdt.cli import options
from nsdt.cli.options import ModelFile, TableFile, read_options
from nsdt.cli.printing import outcome, print_table, say, warn

if TYPE_CHECKING:
    import pandas as pd

    from nsdt.rules.ruleset import RuleSet


def explain(
    model: ModelFile,
    file: TableFile,
    row: Annotated[int, typer.Option(metavar="N", help="The first row under the header is 1.")],
    top: Annotated[
        int, typer.Option(min=1, metavar="N", help="Show N features and N rules; sum the rest.")
    ] = 5,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
    day_first: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Show one row's score by feature and by rule, with each condition's value and truth."""
    from nsdt.explain.inputs import read_row
    from nsdt.rules.ruleset import RuleSet

    reading = read_options(separator, decimal, encoding, header_line, sheet, day_first, missing)
    rules = RuleSet.load(model)
    cells, warnings = read_row(rules, file, reading, row)
    say(f"Row {row:,}: {outcome(rules)} has probability {rules.predict_proba(cells)[0, 1]:.4f}")
    say("\nBy feature, against the training average:")
    _print_features(rules, cells, top)
    say("\nBy rule, which adds its weight times the truth of each condition:")
    _print_rules(rules, cells, top)
    warn(warnings)


def _print_features(rules: "RuleSet", cells: "pd.DataFrame", top: int) -> None:
    from nsdt.explain.decision import value_text
    from nsdt.explain.reasons import average_logit, feature_effects

    columns = {column.name: column for column in rules.columns}
    effects = sorted(feature_effects(rules, cells).iloc[0].items(), key=lambda e: -abs(e[1]))
    terms = [(average_logit(rules), [["training average", ""]])]
    for name, effect in effects[:top]:
        terms.append((effect, [[name, value_text(columns[name], cells[name])]]))
    if rest := effects[top:]:
        terms.append((sum(effect for _, effect in rest), [[f"{len(rest):,} more", ""]]))
    _print_sum(["feature", "value"], terms, align="ll")


def _print_rules(rules: "RuleSet", cells: "pd.DataFrame", top: int) -> None:
    from nsdt.explain.decision import steps

    every_step = steps(rules, cells)
    terms = [(rules.intercept, [["intercept", "", ""]])]
    for step in every_step[:top]:
        lines = [[f"  {c.reading}", c.value, f"{c.truth:.3f}"] for c in step.checks]
        title = f"rule {step.number}, weight {step.rule.weight:+.3f}"
        terms.append((step.contribution, [[title, "", ""], *lines]))
    if rest := every_step[top:]:
        terms.append((sum(step.contribution for step in rest), [[f"{len(rest):,} more", "", ""]]))
    _print_sum(["rule and conditions", "value", "truth"], terms, align="llr")


def _print_sum(header: list[str], terms: list[tuple[float, list[list[str]]]], align: str) -> None:
    """Print amounts, each beside its lines. The running total is rounded, so that they add up."""
    totals = [round(total, 4) for total in accumulate((term for term, _ in terms), initial=0.0)]
    rows = []
    for (before, after), (_, (first, *others)) in zip(pairwise(totals), terms, strict=True):
        rows += [[f"{after - before:+z.4f}", *first], *(["", *line] for line in others)]
    rows.append([f"{totals[-1]:+z.4f}", "total", *[""] * (len(header) - 1)])
    print_table(["log-odds", *header], rows, align="r" + align)
