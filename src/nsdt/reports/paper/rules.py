"""Tables 6 to 9: the learned operators, the validity of nodes, and sample rules."""

from itertools import product
from pathlib import Path
from statistics import fmean

from nsdt.errors import InputError
from nsdt.records.store import rules_path
from nsdt.reports.paper.results import Results
from nsdt.reports.paper.scores import source_rows
from nsdt.reports.paper.values import PAPER_OPERATOR_OUTPUTS, PAPER_VALIDITY
from nsdt.reports.runs import VALIDITIES, measure, model_label, pair_runs, with_relative_paths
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


def _shown(results: Results) -> list[tuple[str, str]]:
    """Pair every dataset with each model that has nodes and a default run on any dataset."""
    models = [model for model in results.node_models if model in results.models()]
    return list(product(results.datasets, models))


def is_constant(condition: BinTable | LevelTable) -> bool:
    return len({truth > 0.5 for truth in condition.truths}) < 2


def nodes(rules: RuleSet, operator: str) -> list[BinTable]:
    """The operator's nodes on features with enough bins to show, the strongest rule's first.

    Nodes that are always or never true have no threshold to show, and come last.
    """
    tables = [c for rule in rules.rules for c in rule.conditions if isinstance(c, BinTable)]
    found = [c for c in tables if c.operator == operator and len(c.truths) >= len(OFFSETS)]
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
        rows.append([*results.head(*shown), *cells])
    if rows:
        in_paper = map(number, PAPER_OPERATOR_OUTPUTS[operator])
        rows.append(["The paper's example", *[NOT_APPLICABLE] * 4, *in_paper, NOT_APPLICABLE])
    table_number = 6 if operator == "le" else 7
    return results.table(
        f"Table {table_number}. Outputs of the {OPERATORS[operator]} operator",
        "One node's truth on the five bins around the one nearest 0.5. It is the first such node, "
        "strongest rule first, that crosses 0.5 on a feature with five bins or more. "
        f"{SHOWN_FIT}",
        header,
        rows,
    )


def _measure_cells(results: Results, dataset: str, model: str) -> list[Number | Blank]:
    metrics = (*VALIDITIES, None, "crisp_balanced_accuracy", "agreement")
    return [results.mean(dataset, model, metric=metric) for metric in metrics]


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
        "Table 8. Validity of G-NSDT's nodes",
        "A valid node can still be soft. So the table also gives the balanced accuracy of "
        "the rules read as true or false (crisp), and the share of test rows on which they then "
        "agree with the model: mean ± standard deviation over seeds.",
        ["Dataset", "Source", *MEASURES],
        rows,
    )


def other_validity_table(results: Results) -> Table:
    with_rules = {run.model for run in results.records if run.rules} - {"gnsdt"}
    rows: list[list[Cell]] = [
        [results.label(dataset), model_label(model), *_measure_cells(results, dataset, model)]
        for dataset, model in product(results.datasets, results.models())
        if model in with_rules
    ]
    title, header = "Table 8b. The other rule models", ["Dataset", "Model", *MEASURES]
    return results.table(title, "The measures of Table 8.", header, rows)


def read_rule_sets(results: Results, folder: Path, variant: str) -> tuple[RuleSets, list[str]]:
    """Return the rules of each model's lowest seed, and a notice for each unreadable file."""
    rule_sets, notices = {}, []
    for shown in product(results.datasets, results.node_models):
        for run in results.runs(*shown, variant)[:1]:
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


def _strongest(rules: RuleSet) -> list[tuple[Rule | None, int, Cell]]:
    """The strongest rule of each sign or, with many classes, the strongest that favours each.

    Each comes with the output whose weight is shown, and the name of its class.
    """
    if len(rules.labels) <= 2:
        by_sign = ((rule for rule in rules.rules if rule.weight * sign > 0) for sign in (1, -1))
        return [(next(found, None), 0, NOT_APPLICABLE) for found in by_sign]
    return [
        (next((rule for rule in rules.rules if rule.weights.argmax() == i), None), i, str(label))
        for i, label in enumerate(rules.notes.get("class_names", rules.labels))
    ]


def _rule_cells(rule: Rule | None, output: int, label: Cell) -> list[Cell]:
    """The class, the weight, the rows covered, their class share or mean amount, and the rule."""
    if rule is None:
        return [label, *[NOT_APPLICABLE] * 5]
    share, mean = rule.positive_rate, None
    if rule.mean_target is not None and label is NOT_APPLICABLE:
        mean = rule.mean_target
    elif rule.mean_target is not None:
        share = rule.mean_target[output]
    weight = Number(float(rule.weights[output]), signed=True)
    return [label, weight, _percent(rule.support), _percent(share), number(mean), _rule_text(rule)]


def printed_rule_sets(results: Results, full: RuleSets, simplified: RuleSets) -> RuleSets:
    """Each model's simplified rules, or its full ones if it has no simplified runs."""
    by_model = {
        m: simplified if SIMPLIFIED in results.variants(m) else full for m in results.node_models
    }
    return {(d, m): by_model[m][d, m] for d, m in _shown(results) if (d, m) in by_model[m]}


def rules_table(results: Results, rule_sets: RuleSets) -> Table:
    rows: list[list[Cell]] = []
    for shown in _shown(results):
        head = [*results.head(*shown), NOT_APPLICABLE, NOT_APPLICABLE]
        for run in results.runs(*shown, SIMPLIFIED)[:1]:
            head[2:] = number(measure(run)), _percent(measure(run, "full_model_agreement"))
        if shown in rule_sets:
            rows += [head + _rule_cells(*each) for each in _strongest(rule_sets[shown])]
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


def softness_table(results: Results, rule_sets: RuleSets) -> Table:
    return results.table(
        "Table 9d. How soft the conditions of Table 9 are",
        "A number's truth from its lowest to its highest bin, and where it lies between 0.25 and "
        "0.75; or the truths of a set's least sure levels.",
        ["Dataset", "Model", "Class", "Weight", "Condition", "Softness"],
        [
            [*results.head(*shown), *_rule_cells(rule, i, label)[:2], c.reading, c.softness]
            for shown, rules in rule_sets.items()
            for rule, i, label in _strongest(rules)
            if rule
            for c in part_conditions(rule)[0]
            if isinstance(c, BinTable | LevelTable)
        ],
    )


def simplified_table(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for shown in product(results.datasets, results.node_models):
        if simplified := results.runs(*shown, SIMPLIFIED):
            full = [results.mean(*shown, metric=metric) for metric in ("n_conditions", None)]
            small = [results.mean(*shown, SIMPLIFIED, m) for m in ("n_rules", "n_conditions", None)]
            scores = paired_values(pair_runs(results.runs(*shown), simplified), None)
            loss = mean_of((before - after for before, after in scores), n_seeds=len(results.seeds))
            agreement = results.mean(*shown, SIMPLIFIED, "full_model_agreement")
            rows.append([*results.head(*shown), *full, *small, loss, agreement])
    return results.table(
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
        row: list[Cell] = [*results.head(*shown), count(len(rules)), count(len(conditions))]
        tables = [c for c in conditions if isinstance(c, BinTable | LevelTable)]
        for kind in ("numeric", "categorical"):
            constant = [is_constant(c) for c in tables if c.column.type == kind]
            row.append(_percent(fmean(constant) if constant else None))
        rows.append(row)
    return results.table(
        "Table 9b. Constant conditions in the full model",
        "A constant condition is above 0.5 on every bin or level, or on none, so that read as true "
        f"or false it tests nothing. The paper's metric can still count it as valid. {SHOWN_FIT}",
        ["Dataset", "Model", "Rules", "Conditions", "Constant numeric %", "Constant categorical %"],
        rows,
    )
