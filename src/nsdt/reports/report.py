"""From a folder of records to its tables/ and REPORT.md."""

from dataclasses import dataclass
from pathlib import Path

from nsdt.atomic import write_text
from nsdt.errors import InputError
from nsdt.reports.latex import to_latex
from nsdt.reports.paper import ablation, claims, explainability, noise, performance, sizes
from nsdt.reports.paper.figures import Picture, write_figures
from nsdt.reports.results import Results, load_results
from nsdt.reports.table import Table
from nsdt.reports.writers import escape_markdown, to_csv, to_markdown
from nsdt.rules.ruleset import RuleSet

WRITERS = {"md": to_markdown, "tex": to_latex, "csv": to_csv}

# The tables and figures under each heading, by file name.
SECTIONS = {
    "Datasets": ["table1"],
    "Performance": ["table2", "table2b", "accuracy", "table2c", "sizes", "table2d"],
    "Ablation": ["table3"],
    "Noise": ["table4", "table5", "table5b", "table5c", "table5d"],
    "Explainability": ["table6", "table7", "operator_curves", "table8", "table8b"],
    "Rules": ["table9", "table9b"],
    "Claims": ["intervals", "claims"],
}


@dataclass(frozen=True)
class Report:
    path: Path
    tables: dict[str, Table]
    left_out: list[str]


def _tables(results: Results, rule_sets: dict[str, RuleSet]) -> list[Table]:
    return [
        performance.datasets_table(results),
        performance.accuracy_table(results),
        performance.other_models_table(results),
        sizes.matched_table(results),
        sizes.sizes_table(results),
        ablation.ablation_table(results),
        *noise.drop_tables(results),
        noise.association_table(results),
        noise.noised_features_table(results),
        explainability.operator_table(results, rule_sets, "le"),
        explainability.operator_table(results, rule_sets, "gt"),
        explainability.validity_table(results),
        explainability.other_validity_table(results),
        explainability.rules_table(results, rule_sets),
        explainability.constant_conditions_table(results, rule_sets),
        *claims.claim_tables(results),
    ]


def _block(item: Table | Picture) -> str:
    if isinstance(item, Picture):
        caption = f"**{item.title}.** {escape_markdown(item.caption)}"
        return f"![{item.title}](tables/{item.name}.png)\n\n{caption}\n"
    if not item.rows and item.name.endswith(("b", "c", "d")):  # a companion, not the paper's
        return ""
    if item.name in ("table2d", "table5d"):  # long ones
        return f"[{item.title}](tables/{item.name}.md) has a page of its own.\n"
    return to_markdown(item)


def _markdown(results: Results, items: dict[str, Table | Picture], left_out: list[str]) -> str:
    blocks = [
        "# Neural Symbolic Decision Trees: results\n",
        f"Rendered by `nsdt tables` from {len(results.records):,} of the records in `runs/`: "
        f"{escape_markdown(results.conditions())}. Figures labelled as the paper's are from arXiv "
        "2305.04518. A mean that lacks some of the seeds says how many it has. "
        "The [verdicts](#claims) are at the end.\n",
    ]
    if left_out:
        blocks += ["## Left out\n", "".join(f"- {escape_markdown(line)}\n" for line in left_out)]
    for heading, names in SECTIONS.items():
        blocks += [f"## {heading}\n", *(_block(items[name]) for name in names if name in items)]
    return "\n".join(filter(None, blocks))


def _published_dir(results_dir: Path, given: Path | None) -> Path | None:
    if given is not None and not (given / "runs").is_dir():
        raise InputError(f"{str(given)!r} has no runs/; give a folder of results to --published")
    folder = given or results_dir.resolve().parent / "published"
    return folder if folder.is_dir() and folder.resolve() != results_dir.resolve() else None


def write_report(
    results_dir: Path, *, published_dir: Path | None = None, budget: str | None = None
) -> Report:
    """Write every table to tables/ as Markdown, LaTeX and CSV, then the figures and REPORT.md.

    The files depend on the records alone: neither on the time nor on where the folder lies.
    """
    results = load_results(results_dir, _published_dir(results_dir, published_dir), budget)
    rule_sets, problems = explainability.read_rule_sets(results, results_dir)
    tables = {table.name: table for table in _tables(results, rule_sets)}
    for name, table in tables.items():
        for suffix, render in WRITERS.items():
            write_text(results_dir / "tables" / f"{name}.{suffix}", render(table))
    pictures = write_figures(results, rule_sets, results_dir / "tables")

    report = Report(results_dir / "REPORT.md", tables, results.left_out + problems)
    items: dict[str, Table | Picture] = {**tables, **{each.name: each for each in pictures}}
    write_text(report.path, _markdown(results, items, report.left_out))
    return report
