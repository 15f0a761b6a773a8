"""The paper's tables and figures, and their order in REPORT.md."""

from nsdt.reports.paper import ablation, claims, explainability, noise, performance, rules, sizes
from nsdt.reports.paper.results import Results
from nsdt.reports.pictures import Picture
from nsdt.reports.table import Table
from nsdt.reports.writers import escape_markdown, to_markdown
from nsdt.ruleset import RuleSet

# The tables and figures under each heading, by file name.
SECTIONS = {
    "Verdicts": ["claims"],
    "Datasets": ["table1"],
    "Performance": ["table2", "table2b", "accuracy", "table2e", "table2c", "sizes", "table2d"],
    "Ablation": ["table3"],
    "Noise": ["table4", "table5", "table5b", "table5c", "table5d"],
    "Explainability": ["table6", "table7", "operator_curves", "table8", "table8b"],
    "Rules": ["table9", "table9b", "table9c", "table9d"],
    "Intervals": ["intervals"],
}
LONG_TABLES = ("table2d", "table5d", "table9d")  # the report only links to them


def all_tables(
    results: Results, full: dict[str, RuleSet], simplified: dict[str, RuleSet]
) -> list[Table]:
    """`full` and `simplified` hold the rules of one G-NSDT fit for each dataset."""
    return [
        performance.datasets_table(results),
        performance.accuracy_table(results),
        performance.other_models_table(results),
        sizes.matched_table(results),
        sizes.sizes_table(results),
        performance.auc_table(results),
        ablation.ablation_table(results),
        *noise.drop_tables(results),
        noise.association_table(results),
        noise.noised_features_table(results),
        explainability.operator_table(results, full, "le"),
        explainability.operator_table(results, full, "gt"),
        explainability.validity_table(results),
        explainability.other_validity_table(results),
        rules.rules_table(results, full, simplified),
        rules.constant_conditions_table(results, full),
        rules.simplified_table(results),
        rules.softness_table(results, full, simplified),
        *claims.claim_tables(results),
    ]


def _block(item: Table | Picture) -> str:
    if isinstance(item, Picture):
        return item.to_markdown()
    is_in_paper = item.name[-1].isdigit()  # table2 is, table2b is not
    if not item.rows and not is_in_paper:
        return ""
    if item.name in LONG_TABLES:
        return f"[{item.title}](tables/{item.name}.md) has a page of its own.\n"
    return to_markdown(item)


def report_markdown(
    results: Results, items: list[Table | Picture], notices: dict[str, list[str]]
) -> str:
    """`notices` holds lists of warnings by heading. They follow the verdicts."""
    by_name = {item.name: item for item in items}
    sections = {
        heading: [_block(by_name[name]) for name in names if name in by_name]
        for heading, names in SECTIONS.items()
    }
    notice_sections = {
        heading: ["".join(f"- {escape_markdown(line)}\n" for line in lines)]
        for heading, lines in notices.items()
        if lines
    }
    blocks = [
        "# Neural Symbolic Decision Trees: results\n",
        f"Rendered by `nsdt tables` from {len(results.records):,} of the records in `runs/`: "
        f"{escape_markdown(results.describe_runs())}. Figures labelled as the paper's are from "
        "arXiv 2305.04518. A mean that lacks some of the seeds says how many it has. "
        "The [intervals](#intervals) behind the verdicts are at the end.\n",
    ]
    verdicts = {"Verdicts": sections.pop("Verdicts")}
    for heading, content in (verdicts | notice_sections | sections).items():
        blocks += [f"## {heading}\n", *content]
    return "\n".join(block for block in blocks if block)
