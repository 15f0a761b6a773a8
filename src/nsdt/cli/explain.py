"""nsdt explain: show how one row gets its score."""

import math
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Annotated

import typer

from nsdt.cli import options
from nsdt.cli.options import ModelFile, TableFile, read_options
from nsdt.cli.printing import print_table, say, warn

if TYPE_CHECKING:
    import pandas as pd

    from nsdt.ruleset import RuleSet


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
    from nsdt.explain.reasons import explained_outputs
    from nsdt.ruleset import RuleSet
    from nsdt.workflow.scoring import read_row

    reading = read_options(separator, decimal, encoding, header_line, sheet, day_first, missing)
    rules = RuleSet.load(model)
    cells, warnings = read_row(rules, file, reading, row)
    output = int(explained_outputs(rules, cells)[0])
    _print_prediction(rules, cells, output, row)
    say("\nBy feature, against the training average:")
    _print_features(rules, cells, output, top)
    say("\nBy rule, which adds its weight times the truth of each condition:")
    _print_rules(rules, cells, output, top)
    warn(warnings)


def _print_prediction(rules: "RuleSet", cells: "pd.DataFrame", output: int, row: int) -> None:
    from nsdt.explain.effects import outcome
    from nsdt.explain.reasons import likeliest
    from nsdt.rules.printing import amount_text

    start = f"Row {row:,}: {outcome(rules, output)}"
    match rules.objective.task:
        case "binary":
            say(f"{start} has probability {rules.predict_proba(cells)[0, 1]:.4f}")
        case "multiclass":
            (_, first), *others = likeliest(rules, cells)
            rivals = ", ".join(f"{label} {probability:.4f}" for label, probability in others)
            say(f"{start} has probability {first:.4f}; next come {rivals}")
            say(
                "Below is the score of that class. The probabilities are the softmax of all scores."
            )
        case "regression":
            say(f"{start} is predicted to be {amount_text(rules.predict(cells)[0], 5)}")


def _print_features(rules: "RuleSet", cells: "pd.DataFrame", output: int, top: int) -> None:
    from nsdt.explain.reasons import average_scores, feature_effects, value_text

    columns = {column.name: column for column in rules.columns}
    effects = sorted(feature_effects(rules, cells).iloc[0].items(), key=lambda e: -abs(e[1]))
    terms = [(average_scores(rules)[output], [["training average", ""]])]
    for name, effect in effects[:top]:
        terms.append((effect, [[name, value_text(columns[name], cells[name])]]))
    if rest := effects[top:]:
        terms.append((sum(effect for _, effect in rest), [[f"{len(rest):,} more", ""]]))
    _print_sum(rules, ["feature", "value"], terms, align="ll")


def _print_rules(rules: "RuleSet", cells: "pd.DataFrame", output: int, top: int) -> None:
    from nsdt.explain.effects import score_decimals
    from nsdt.explain.reasons import steps
    from nsdt.rules.rule import weight_matrix

    every_step = steps(rules, cells, output)
    terms = [(weight_matrix(rules.intercept, ())[0, output], [["intercept", "", ""]])]
    for step in every_step[:top]:
        lines = [[f"  {c.reading}", c.value, f"{c.truth:.3f}"] for c in step.checks]
        title = f"rule {step.number}, weight {step.weight:+.{score_decimals(rules, 3)}f}"
        terms.append((step.contribution, [[title, "", ""], *lines]))
    if rest := every_step[top:]:
        terms.append((sum(step.contribution for step in rest), [[f"{len(rest):,} more", "", ""]]))
    _print_sum(rules, ["rule and conditions", "value", "truth"], terms, align="llr")


def _print_sum(
    rules: "RuleSet", header: list[str], terms: list[tuple[float, list[list[str]]]], align: str
) -> None:
    """Print amounts, each beside its lines. The running total is rounded, so that they add up."""
    from nsdt.explain.effects import score_decimals, score_word
    from nsdt.rules.printing import amount_text

    decimals = score_decimals(rules, 4)
    titles = [score_word(rules), *(["factor"] if rules.objective.link_name == "log" else [])]

    def numbers(rounded: float, exact: float) -> list[str]:
        factor = f"×{amount_text(math.exp(min(exact, 700)))}"
        return [f"{rounded:+z.{decimals}f}", factor][: len(titles)]

    exact = list(accumulate((float(term) for term, _ in terms), initial=0.0))
    totals = [round(total, decimals) for total in exact]
    rows = []
    for (before, after), (term, (first, *others)) in zip(pairwise(totals), terms, strict=True):
        rows.append([*numbers(after - before, term), *first])
        rows += [[""] * len(titles) + line for line in others]
    rows.append([*numbers(totals[-1], exact[-1]), "total", *[""] * (len(header) - 1)])
    print_table([*titles, *header], rows, align="r" * len(titles) + align)
