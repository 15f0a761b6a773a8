"""Tables 6 to 9: what the learned operators and rules look like, and how far to trust them."""

from pathlib import Path
from statistics import fmean

from nsdt.errors import InputError
from nsdt.records.store import rules_path
from nsdt.reports.paper import values as paper
from nsdt.reports.paper.performance import source_rows
from nsdt.reports.results import Grid, Results, model_label
from nsdt.reports.runs import relative_to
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
from nsdt.rules.rule import idle_text, part_conditions
from nsdt.rules.ruleset import RuleSet

OPERATORS = {"le": "≤", "gt": ">"}
OFFSETS = (-2, -1, 0, 1, 2)  # from the decoded bin
FIDELITY = ["Valid numeric %", "Valid categorical %", "Accuracy", "Crisp accuracy", "Agreement %"]
SHOWN_FIT = "From the G-NSDT fit of Table 2 with the lowest seed."


def read_rule_sets(results: Results, folder: Path) -> tuple[dict[str, RuleSet], list[str]]:
    """For each dataset, the rules of the G-NSDT fit with the lowest seed; and what is amiss."""
    rule_sets, problems = {}, []
    for dataset in results.datasets:
        if runs := results.runs(dataset, "gnsdt"):
            path = rules_path(folder, runs[min(runs)])
            try:
                rule_sets[dataset] = RuleSet.load(path)
            except (InputError, OSError):
                cause = "damaged" if path.exists() else "absent"
                problems.append(relative_to(folder, f"{path} is {cause}; rerun it with force=true"))
    return rule_sets, problems


def _is_constant(condition: BinTable | LevelTable) -> bool:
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
    return sorted(found, key=_is_constant)


def _node_cells(node: BinTable) -> list[Cell]:
    truths = dict(enumerate(node.truths))
    outputs = [number(truths.get(node.decoded_bin + offset)) for offset in OFFSETS]
    place = [count(node.decoded_bin + 1), count(len(truths))]
    return [node.reading, *place, *outputs, "yes" if node.valid else "no"]


def operator_table(results: Results, rule_sets: dict[str, RuleSet], operator: str) -> Table:
    steps = [f"k{offset:+}".replace("-", "−") if offset else "k" for offset in OFFSETS]
    header = ["Dataset", "Condition", "Decoded bin k", "Bins", *[f"At {s}" for s in steps], "Valid"]
    rows: list[list[Cell]] = []
    for dataset in results.datasets if "gnsdt" in results.models() else ():
        cells: list[Cell] = [MISSING] * (len(header) - 1)
        if dataset in rule_sets:
            found = nodes(rule_sets[dataset], operator)
            cells = _node_cells(found[0]) if found else [NOT_APPLICABLE] * len(cells)
        rows.append([results.label(dataset), *cells])
    if rows:
        printed = map(number, paper.OPERATOR_OUTPUTS[operator])
        rows.append(["The paper's example", *[NOT_APPLICABLE] * 3, *printed, NOT_APPLICABLE])
    ordinal = 6 if operator == "le" else 7
    return results.table(
        f"table{ordinal}",
        f"Table {ordinal}. Outputs of the {OPERATORS[operator]} operator",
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


def _fidelity(grid: Grid, dataset: str, model: str) -> list[Number | Blank]:
    runs = grid.runs(dataset, model).values()
    scores = [run.metrics.test for run in runs]
    return [
        *validity_cells(grid, dataset, model, "default"),
        grid.accuracy(dataset, model),
        grid.mean(each.crisp_balanced_accuracy if each else None for each in scores),
        grid.mean((each.agreement if each else None for each in scores), percent=True, digits=1),
    ]


def validity_table(results: Results) -> Table:
    rows = []
    for dataset in results.datasets if "gnsdt" in results.models() else ():
        rows += source_rows(
            results.label(dataset),
            _fidelity(results, dataset, "gnsdt"),
            [number(share, 1) for share in paper.VALIDITY.get(dataset, ())],
            _fidelity(results.published, dataset, "gnsdt"),
        )
    return results.table(
        "table8",
        "Table 8. Validity of G-NSDT's nodes",
        "A valid node need not be a sharp one. So beside validity stand the balanced accuracy of "
        "the rules read as true or false (crisp), and the share of test rows on which they then "
        "agree with the model: mean ± standard deviation over seeds.",
        ["Dataset", "Source", *FIDELITY],
        rows,
    )


def other_validity_table(results: Results) -> Table:
    with_rules = {run.model for run in results.records if run.rules} - {"gnsdt"}
    return results.table(
        "table8b",
        "Table 8b. The other rule models",
        "The measures of Table 8.",
        ["Dataset", "Model", *FIDELITY],
        [
            [results.label(dataset), model_label(model), *_fidelity(results, dataset, model)]
            for dataset in results.datasets
            for model in results.models()
            if model in with_rules
        ],
    )


def _rule_cells(rules: RuleSet, sign: int) -> list[Cell]:
    rule = next((rule for rule in rules.rules if rule.weight * sign > 0), None)
    if rule is None:
        return [NOT_APPLICABLE] * 4
    active, idle = part_conditions(rule)
    parts = [f"({c})" if " or " in c.reading else str(c) for c in active]
    return [
        Number(rule.weight, signed=True),
        Number(100 * rule.support, digits=1),
        number(rule.positive_rate and 100 * rule.positive_rate, 1),
        " and ".join(parts + [idle_text(idle)] * bool(idle)),
    ]


def rules_table(results: Results, rule_sets: dict[str, RuleSet]) -> Table:
    rows: list[list[Cell]] = []
    for dataset in results.datasets if "gnsdt" in results.models() else ():
        rules = rule_sets.get(dataset)
        for sign in (1, -1):
            cells = [MISSING] * 4 if rules is None else _rule_cells(rules, sign)
            rows.append([results.label(dataset), *cells])
    return results.table(
        "table9",
        "Table 9. Sample rules",
        "The strongest rule of each sign, by the standard deviation of its contribution, with the "
        "training rows it covers and the positive ones among them. Brackets show how soft a "
        "condition is: its truth from the lowest to the highest bin and where it lies between 0.25 "
        f"and 0.75, or a set's least sure levels. {SHOWN_FIT}",
        ["Dataset", "Weight", "Covers %", "Positive %", "Rule"],
        rows,
    )


def constant_conditions_table(results: Results, rule_sets: dict[str, RuleSet]) -> Table:
    rows: list[list[Cell]] = []
    for dataset, rules in rule_sets.items():
        conditions = [condition for rule in rules for condition in rule.conditions]
        row: list[Cell] = [results.label(dataset), count(len(rules)), count(len(conditions))]
        for kind in ("numeric", "categorical"):
            constant = [
                _is_constant(c)
                for c in conditions
                if isinstance(c, BinTable | LevelTable) and c.column.type == kind
            ]
            row.append(number(fmean(constant) * 100 if constant else None, 1))
        rows.append(row)
    return results.table(
        "table9b",
        "Table 9b. Conditions that decide nothing",
        "A constant condition is above 0.5 on every bin or level, or on none, so that read as true "
        f"or false it tests nothing. The paper's metric can still count it as valid. {SHOWN_FIT}",
        ["Dataset", "Rules", "Conditions", "Constant numeric %", "Constant categorical %"],
        rows,
    )
