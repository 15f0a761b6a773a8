"""Tables 6 to 8: the learned operators' outputs, and how many of their nodes are valid."""

from nsdt.reports.labels import model_label
from nsdt.reports.paper.performance import source_rows
from nsdt.reports.paper.results import Grid, Results
from nsdt.reports.paper.values import PAPER_OPERATOR_OUTPUTS, PAPER_VALIDITY
from nsdt.reports.table import (
    MISSING,
    NOT_APPLICABLE,
    Blank,
    Cell,
    Number,
    Table,
    count,
    number,
)
from nsdt.rules.conditions import BinTable, LevelTable
from nsdt.ruleset import RuleSet

OPERATORS = {"le": "≤", "gt": ">"}
OFFSETS = (-2, -1, 0, 1, 2)  # from the decoded bin
MEASURES = ["Valid numeric %", "Valid categorical %", "Accuracy", "Crisp accuracy", "Agreement %"]
SHOWN_FIT = "From the G-NSDT fit of Table 2 with the lowest seed."


def gnsdt_datasets(results: Results) -> list[str]:
    """The datasets that get a row: all of them once G-NSDT has run on any."""
    return results.datasets if "gnsdt" in results.models() else []


def is_constant(condition: BinTable | LevelTable) -> bool:
    return len({truth > 0.5 for truth in condition.truths}) < 2


def nodes(rules: RuleSet, operator: str) -> list[BinTable]:
    """The operator's nodes on features with enough bins to show, the strongest rule's first.

    Nodes that are always or never true have no threshold to show, and come last.
    """
    found = [
        condition
        for rule in rules.rules
        for condition in rule.conditions
        if isinstance(condition, BinTable)
        and condition.operator == operator
        and len(condition.truths) >= len(OFFSETS)
    ]
    return sorted(found, key=is_constant)


def _node_cells(node: BinTable) -> list[Cell]:
    truths = dict(enumerate(node.truths))
    outputs = [number(truths.get(node.decoded_bin + offset)) for offset in OFFSETS]
    position = [count(node.decoded_bin + 1), count(len(truths))]
    return [node.reading, *position, *outputs, "yes" if node.valid else "no"]


def operator_table(results: Results, rule_sets: dict[str, RuleSet], operator: str) -> Table:
    outputs = ["At k−2", "At k−1", "At k", "At k+1", "At k+2"]
    header = ["Dataset", "Condition", "Decoded bin k", "Bins", *outputs, "Valid"]
    rows: list[list[Cell]] = []
    for dataset in gnsdt_datasets(results):
        cells: list[Cell] = [MISSING] * (len(header) - 1)
        if dataset in rule_sets:
            found = nodes(rule_sets[dataset], operator)
            cells = _node_cells(found[0]) if found else [NOT_APPLICABLE] * len(cells)
        rows.append([results.label(dataset), *cells])
    if rows:
        in_paper = map(number, PAPER_OPERATOR_OUTPUTS[operator])
        rows.append(["The paper's example", *[NOT_APPLICABLE] * 3, *in_paper, NOT_APPLICABLE])
    table_number = 6 if operator == "le" else 7
    return results.table(
        f"table{table_number}",
        f"Table {table_number}. Outputs of the {OPERATORS[operator]} operator",
        "One node's truth on the five bins around the one nearest 0.5. It is the first such node, "
        "strongest rule first, that crosses 0.5 on a feature with five bins or more. "
        f"{SHOWN_FIT}",
        header,
        rows,
    )


def validity_cells(grid: Grid, dataset: str, model: str, variant: str) -> list[Number | Blank]:
    facts = [run.rules for run in grid.runs(dataset, model, variant).values()]
    return [
        grid.mean(
            (each.numeric_validity if each else None for each in facts), percent=True, digits=1
        ),
        grid.mean(
            (each.categorical_validity if each else None for each in facts), percent=True, digits=1
        ),
    ]


def _measure_cells(grid: Grid, dataset: str, model: str) -> list[Number | Blank]:
    runs = grid.runs(dataset, model).values()
    scores = [run.metrics.test for run in runs]
    return [
        *validity_cells(grid, dataset, model, "default"),
        grid.score(dataset, model),
        grid.mean(each.crisp_balanced_accuracy if each else None for each in scores),
        grid.mean((each.agreement if each else None for each in scores), percent=True, digits=1),
    ]


def validity_table(results: Results) -> Table:
    rows = []
    for dataset in gnsdt_datasets(results):
        rows += source_rows(
            results.label(dataset),
            _measure_cells(results, dataset, "gnsdt"),
            [number(share, 1) for share in PAPER_VALIDITY.get(dataset, ())],
            _measure_cells(results.published, dataset, "gnsdt"),
        )
    return results.table(
        "table8",
        "Table 8. Validity of G-NSDT's nodes",
        "A valid node can still be soft. So the table also gives the balanced accuracy of "
        "the rules read as true or false (crisp), and the share of test rows on which they then "
        "agree with the model: mean ± standard deviation over seeds.",
        ["Dataset", "Source", *MEASURES],
        rows,
    )


def other_validity_table(results: Results) -> Table:
    with_rules = {run.model for run in results.records if run.rules} - {"gnsdt"}
    return results.table(
        "table8b",
        "Table 8b. The other rule models",
        "The measures of Table 8.",
        ["Dataset", "Model", *MEASURES],
        [
            [results.label(dataset), model_label(model), *_measure_cells(results, dataset, model)]
            for dataset in results.datasets
            for model in results.models()
            if model in with_rules
        ],
    )
