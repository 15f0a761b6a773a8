"""Tables 6 to 9: the learned operators, the validity of nodes, and sample rules."""

from itertools import product
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from nsdt.errors import InputError
from nsdt.records.record import Record
from nsdt.records.store import rules_path
from nsdt.reports.paper.results import Grid, Results
from nsdt.reports.paper.scores import source_rows, validity_cells
from nsdt.reports.paper.values import PAPER_OPERATOR_OUTPUTS, PAPER_VALIDITY
from nsdt.reports.runs import measure, model_label, pair_runs, with_relative_paths
from nsdt.reports.statistics import paired_values
from nsdt.reports.table import (
    MISSING,
    NOT_APPLICABLE,
    Blank,
    Cell,
    Number,
    Table,
    count,
    mean_of,
    number,
)
from nsdt.rules.conditions import BinTable, LevelTable
from nsdt.rules.rule import Rule, idle_text, part_conditions
from nsdt.ruleset import RuleSet

OPERATORS = {"le": "≤", "gt": ">"}
OFFSETS = (-2, -1, 0, 1, 2)  # from the decoded bin
MEASURES = ["Valid numeric %", "Valid categorical %", "Accuracy", "Crisp accuracy", "Agreement %"]
SHOWN_FIT = "From the G-NSDT fit of Table 2 with the lowest seed."
MAX_CONDITIONS = 72
SIMPLIFIED = f"simplified_{MAX_CONDITIONS}"

RuleSets = dict[tuple[str, str], RuleSet]  # by dataset and model


class Sample(NamedTuple):
    """A rule that the tables print, if there is one, and the output whose weight they show."""

    rule: Rule | None
    output: int = 0
    label: Cell = NOT_APPLICABLE  # the class, if there are many


def _shown(results: Results) -> list[tuple[str, str]]:
    """The dataset and model of each row: every dataset, once a model has run on any."""
    models = [model for model in results.node_models if model in results.models()]
    return list(product(results.datasets, models))


def _head(results: Results, dataset: str, model: str) -> list[Cell]:
    return [results.label(dataset), results.model_cell(model)]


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


def operator_table(results: Results, rule_sets: RuleSets, operator: str) -> Table:
    outputs = ["At k−2", "At k−1", "At k", "At k+1", "At k+2"]
    header = ["Dataset", "Model", "Condition", "Decoded bin k", "Bins", *outputs, "Valid"]
    rows: list[list[Cell]] = []
    for shown in _shown(results):
        cells: list[Cell] = [MISSING] * (len(header) - 2)
        if shown in rule_sets:
            found = nodes(rule_sets[shown], operator)
            cells = _node_cells(found[0]) if found else [NOT_APPLICABLE] * len(cells)
        rows.append([*_head(results, *shown), *cells])
    if rows:
        in_paper = map(number, PAPER_OPERATOR_OUTPUTS[operator])
        rows.append(["The paper's example", *[NOT_APPLICABLE] * 4, *in_paper, NOT_APPLICABLE])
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


def _measure_cells(grid: Grid, dataset: str, model: str) -> list[Number | Blank]:
    return [
        *validity_cells(grid, dataset, model, "default"),
        grid.mean(dataset, model),
        grid.mean(dataset, model, metric="crisp_balanced_accuracy"),
        grid.mean(dataset, model, metric="agreement", percent=True, digits=1),
    ]


def validity_table(results: Results) -> Table:
    rows = []
    for dataset in results.datasets if "gnsdt" in results.models() else []:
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


def shown_run(grid: Grid, dataset: str, model: str, variant: str) -> Record | None:
    """The run whose rules the tables print: the one with the lowest seed."""
    runs = grid.runs(dataset, model, variant)
    return runs[min(runs)] if runs else None


def read_rule_sets(results: Results, folder: Path, variant: str) -> tuple[RuleSets, list[str]]:
    """Return the shown run's rules, and a notice for each file that cannot be read."""
    rule_sets, notices = {}, []
    for shown in product(results.datasets, results.node_models):
        if run := shown_run(results, *shown, variant):
            path = rules_path(folder, run)
            try:
                rule_sets[shown] = RuleSet.load(path)
            except (InputError, OSError):
                cause = "damaged" if path.exists() else "absent"
                notice = f"{path} is {cause}; rerun it with force=true"
                notices.append(with_relative_paths(folder, notice))
    return rule_sets, notices


def _percent(share: float | None) -> Cell:
    return number(None if share is None else 100 * share, 1)


def _rule_text(rule: Rule) -> str:
    conditions, always_true = part_conditions(rule)
    parts = [f"({c.reading})" if " or " in c.reading else c.reading for c in conditions]
    if always_true:
        parts.append(idle_text(always_true))
    return " and ".join(parts)


def _strongest(rules: RuleSet) -> list[Sample]:
    """The strongest rule of each sign or, with many classes, the strongest that favours each."""
    if len(rules.labels) <= 2:
        return [
            Sample(next((rule for rule in rules.rules if rule.weight * sign > 0), None))
            for sign in (1, -1)
        ]
    return [
        Sample(
            next((rule for rule in rules.rules if rule.weights.argmax() == i), None), i, str(label)
        )
        for i, label in enumerate(rules.labels)
    ]


def _sample_cells(sample: Sample) -> list[Cell]:
    """The class, the weight, the rows covered, their class share or mean amount, and the rule."""
    rule, output, label = sample
    if rule is None:
        return [label, *[NOT_APPLICABLE] * 5]
    share, mean = rule.positive_rate, None
    if rule.mean_target is not None and label is NOT_APPLICABLE:
        mean = rule.mean_target
    elif rule.mean_target is not None:
        share = rule.mean_target[output]
    weight = Number(float(rule.weights[output]), signed=True)
    return [label, weight, _percent(rule.support), _percent(share), number(mean), _rule_text(rule)]


def _sampled(results: Results, full: RuleSets, simplified: RuleSets) -> RuleSets:
    """Each model's simplified rules, or its full ones if it has no simplified runs."""
    by_model = {
        m: simplified if SIMPLIFIED in results.variants(m) else full for m in results.node_models
    }
    return {(d, m): by_model[m][d, m] for d, m in _shown(results) if (d, m) in by_model[m]}


def rules_table(results: Results, full: RuleSets, simplified: RuleSets) -> Table:
    rule_sets = _sampled(results, full, simplified)
    rows: list[list[Cell]] = []
    for shown in _shown(results):
        head = [*_head(results, *shown), NOT_APPLICABLE, NOT_APPLICABLE]
        if run := shown_run(results, *shown, SIMPLIFIED):
            head[2:] = number(measure(run)), _percent(measure(run, "full_model_agreement"))
        if shown in rule_sets:
            rows += [head + _sample_cells(sample) for sample in _strongest(rule_sets[shown])]
        else:
            missing = [NOT_APPLICABLE, MISSING, MISSING, MISSING, NOT_APPLICABLE, MISSING]
            rows += [[*head, *missing]] * 2
    title, source = "Table 9. Sample rules", SHOWN_FIT
    if any(SIMPLIFIED in results.variants(model) for model in results.node_models):
        title += f" of G-NSDT simplified to {MAX_CONDITIONS} conditions"
        source += (
            " It was simplified on its training rows. Accuracy is the simplified model's balanced "
            "accuracy on the test rows, and Agreement the share of them on which it predicts the "
            "same class as the full model."
        )
    if any(len(rules.labels) > 2 for rules in rule_sets.values()):
        source += " With many classes, each has its strongest rule, and counts as positive there."
    return results.table(
        "table9",
        title,
        "The strongest rule of each sign, by the standard deviation of its contribution, with the "
        "training rows it covers and the positive ones among them. Rules overlap, so a weight "
        "corrects the other rules, and its sign need not match that share. The conditions are "
        f"soft, and Table 9d says how soft. {source}",
        [
            *["Dataset", "Model", "Accuracy", "Agreement %", "Class", "Weight", "Covers %"],
            *["Positive %", "Mean target", "Rule"],
        ],
        rows,
    )


def softness_table(results: Results, full: RuleSets, simplified: RuleSets) -> Table:
    return results.table(
        "table9d",
        "Table 9d. How soft the conditions of Table 9 are",
        "A number's truth from its lowest to its highest bin, and where it lies between 0.25 and "
        "0.75; or the truths of a set's least sure levels.",
        ["Dataset", "Model", "Class", "Weight", "Condition", "Softness"],
        [
            [*_head(results, *shown), *_sample_cells(sample)[:2], c.reading, c.softness]
            for shown, rules in _sampled(results, full, simplified).items()
            for sample in _strongest(rules)
            if (rule := sample.rule)
            for c in part_conditions(rule)[0]
            if isinstance(c, BinTable | LevelTable)
        ],
    )


def simplified_table(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for shown in product(results.datasets, results.node_models):
        if not (simplified := results.runs(*shown, SIMPLIFIED)):
            continue
        pairs = pair_runs(results.runs(*shown).values(), simplified.values())
        losses = [before - after for before, after in paired_values(pairs, None)]
        rows.append(
            [
                *_head(results, *shown),
                results.mean(*shown, metric="n_conditions", digits=0),
                results.mean(*shown),
                results.mean(*shown, SIMPLIFIED, "n_rules", digits=0),
                results.mean(*shown, SIMPLIFIED, "n_conditions", digits=0),
                results.mean(*shown, SIMPLIFIED),
                mean_of(losses, n_seeds=len(results.seeds)),
                results.mean(*shown, SIMPLIFIED, "full_model_agreement", percent=True, digits=1),
            ]
        )
    return results.table(
        "table9c",
        f"Table 9c. G-NSDT simplified to {MAX_CONDITIONS} conditions",
        "The full model, then the simplified one: its size, its balanced accuracy on the test "
        "rows, what it loses, and the share of test rows on which it predicts the same class as "
        "the full model. Mean ± standard deviation over seeds.",
        [
            *["Dataset", "Model", "Full conditions", "Full accuracy"],
            *["Rules", "Conditions", "Accuracy", "Loss", "Agreement %"],
        ],
        rows,
    )


def constant_conditions_table(results: Results, rule_sets: RuleSets) -> Table:
    rows: list[list[Cell]] = []
    for shown, rules in rule_sets.items():
        conditions = [condition for rule in rules for condition in rule.conditions]
        row: list[Cell] = [*_head(results, *shown), count(len(rules)), count(len(conditions))]
        for kind in ("numeric", "categorical"):
            constant = [
                is_constant(c)
                for c in conditions
                if isinstance(c, BinTable | LevelTable) and c.column.type == kind
            ]
            row.append(number(fmean(constant) * 100 if constant else None, 1))
        rows.append(row)
    return results.table(
        "table9b",
        "Table 9b. Constant conditions in the full model",
        "A constant condition is above 0.5 on every bin or level, or on none, so that read as true "
        f"or false it tests nothing. The paper's metric can still count it as valid. {SHOWN_FIT}",
        ["Dataset", "Model", "Rules", "Conditions", "Constant numeric %", "Constant categorical %"],
        rows,
    )
