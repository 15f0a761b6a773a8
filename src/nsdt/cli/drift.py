"""nsdt drift: compare a file with a model's training rows."""

from nsdt.cli import options
from nsdt.cli.options import ModelFile, TableFile, read_options
from nsdt.cli.printing import print_table, say, warn


def drift(
    model: ModelFile,
    file: TableFile,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
    day_first: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Measure how far the score and each column have moved since training."""
    from nsdt.explain.drift import LARGE, MODERATE
    from nsdt.ruleset import RuleSet
    from nsdt.workflow.scoring import file_drift

    reading = read_options(separator, decimal, encoding, header_line, sheet, day_first, missing)
    rules = RuleSet.load(model)
    table, n_rows, warnings = file_drift(rules, file, reading)
    say(
        f"{file.name}: the population stability index (PSI) of {n_rows:,} rows. "
        f"A shift is moderate from {MODERATE} and large from {LARGE}."
    )
    say()
    notes = {"score": "", "used": "", "unused": " (in no rule)"}
    rows = [
        [name + notes[role], f"{psi:.3f}", verdict, change if "shift" in verdict else ""]
        for name, role, psi, verdict, change in table.itertuples(index=False)
    ]
    print_table(["", "PSI", "", "main change"], rows, align="lrll")
    if not rules.score_bins:
        warnings.append("this older model does not keep its training scores, so they are left out")
    warn(warnings)
