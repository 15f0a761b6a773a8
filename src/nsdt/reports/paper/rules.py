"""Table 9: sample rules of G-NSDT, how well its simplified model scores, and its size."""

from pathlib import Path
from statistics import fmean

from nsdt.errors import InputError
from nsdt.records.record import Record
from nsdt.records.store import rules_path
from nsdt.reports.paper.explainability import SHOWN_FIT, gnsdt_datasets, is_constant
from nsdt.reports.paper.results import Grid, Results
from nsdt.reports.runs import score_on_test, with_relative_paths
from nsdt.reports.statistics.paired import pair_runs, score_differences
from nsdt.reports.table import MISSING, NOT_APPLICABLE, Cell, Number, Table, count, number
from nsdt.rules.conditions import BinTable, LevelTable
from nsdt.rules.rule import Rule, idle_text, part_conditions
from nsdt.ruleset import RuleSet

MAX_CONDITIONS = 72
SIMPLIFIED = f"simplified_{MAX_CONDITIONS}"


def shown_run(grid: Grid, dataset: str, variant: str) -> Record | None:
    """The G-NSDT run whose rules the tables print: the one with the lowest seed."""
    runs = grid.runs(dataset, "gnsdt", variant)
    return runs[min(runs)] if runs else None


def read_rule_sets(
    results: Results, folder: Path, variant: str
) -> tuple[dict[str, RuleSet], list[str]]:
    """Return the shown run's rules by dataset, and a notice for each file that cannot be read."""
    rule_sets, notices = {}, []
    for dataset in results.datasets:
        if run := shown_run(results, dataset, variant):
            path = rules_path(folder, run)
            try:
                rule_sets[dataset] = RuleSet.load(path)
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


def _strongest(rules: RuleSet, sign: int) -> Rule | None:
    return next((rule for rule in rules.rules if rule.weight * sign > 0), None)


def _shown_rule_sets(
    results: Results, full: dict[str, RuleSet], simplified: dict[str, RuleSet]
) -> dict[str, RuleSet]:
    """The simplified models, or the full ones in a folder without simplified runs."""
    return simplified if SIMPLIFIED in results.variants("gnsdt") else full


def _rule_cells(rules: RuleSet | None, sign: int) -> list[Cell]:
    if rules is None:
        return [MISSING] * 4
    rule = _strongest(rules, sign)
    if rule is None:
        return [NOT_APPLICABLE] * 4
    weight = Number(rule.weight, signed=True)
    return [weight, _percent(rule.support), _percent(rule.positive_rate), _rule_text(rule)]


def _agreement(run: Record) -> float | None:
    return score_on_test(run, "full_model_agreement")


def rules_table(
    results: Results, full: dict[str, RuleSet], simplified: dict[str, RuleSet]
) -> Table:
    rule_sets = _shown_rule_sets(results, full, simplified)
    rows: list[list[Cell]] = []
    for dataset in gnsdt_datasets(results):
        scores: list[Cell] = [NOT_APPLICABLE, NOT_APPLICABLE]
        if run := shown_run(results, dataset, SIMPLIFIED):
            scores = [number(score_on_test(run)), _percent(_agreement(run))]
        for sign in (1, -1):
            rows.append(
                [results.label(dataset), *scores, *_rule_cells(rule_sets.get(dataset), sign)]
            )
    title, source = "Table 9. Sample rules", SHOWN_FIT
    if rule_sets is simplified:
        title += f" of G-NSDT simplified to {MAX_CONDITIONS} conditions"
        source += (
            " It was simplified on its training rows. Accuracy is the simplified model's balanced "
            "accuracy on the test rows, and Agreement the share of them on which it predicts the "
            "same class as the full model."
        )
    return results.table(
        "table9",
        title,
        "The strongest rule of each sign, by the standard deviation of its contribution, with the "
        "training rows it covers and the positive ones among them. Rules overlap, so a weight "
        "corrects the other rules, and its sign need not match that share. The conditions are "
        f"soft, and Table 9d says how soft. {source}",
        ["Dataset", "Accuracy", "Agreement %", "Weight", "Covers %", "Positive %", "Rule"],
        rows,
    )


def softness_table(
    results: Results, full: dict[str, RuleSet], simplified: dict[str, RuleSet]
) -> Table:
    return results.table(
        "table9d",
        "Table 9d. How soft the conditions of Table 9 are",
        "A number's truth from its lowest to its highest bin, and where it lies between 0.25 and "
        "0.75; or the truths of a set's least sure levels.",
        ["Dataset", "Weight", "Condition", "Softness"],
        [
            [results.label(dataset), Number(rule.weight, signed=True), c.reading, c.softness]
            for dataset, rules in _shown_rule_sets(results, full, simplified).items()
            for sign in (1, -1)
            if (rule := _strongest(rules, sign))
            for c in part_conditions(rule)[0]
            if isinstance(c, BinTable | LevelTable)
        ],
    )


def simplified_table(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for dataset in results.datasets:
        full = results.runs(dataset, "gnsdt").values()
        simplified = results.runs(dataset, "gnsdt", SIMPLIFIED).values()
        if not simplified:
            continue
        rows.append(
            [
                results.label(dataset),
                results.mean((run.rules.n_conditions for run in full if run.rules), digits=0),
                results.score(dataset, "gnsdt"),
                results.mean((run.rules.n_rules for run in simplified if run.rules), digits=0),
                results.mean((run.rules.n_conditions for run in simplified if run.rules), digits=0),
                results.score(dataset, "gnsdt", SIMPLIFIED),
                results.mean(score_differences(pair_runs(full, simplified), "balanced_accuracy")),
                results.mean(map(_agreement, simplified), percent=True, digits=1),
            ]
        )
    return results.table(
        "table9c",
        f"Table 9c. G-NSDT simplified to {MAX_CONDITIONS} conditions",
        "The full model, then the simplified one: its size, its balanced accuracy on the test "
        "rows, what it loses, and the share of test rows on which it predicts the same class as "
        "the full model. Mean ± standard deviation over seeds.",
        [
            *["Dataset", "Full conditions", "Full accuracy"],
            *["Rules", "Conditions", "Accuracy", "Loss", "Agreement %"],
        ],
        rows,
    )


def constant_conditions_table(results: Results, rule_sets: dict[str, RuleSet]) -> Table:
    rows: list[list[Cell]] = []
    for dataset, rules in rule_sets.items():
        conditions = [condition for rule in rules for condition in rule.conditions]
        row: list[Cell] = [results.label(dataset), count(len(rules)), count(len(conditions))]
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
        ["Dataset", "Rules", "Conditions", "Constant numeric %", "Constant categorical %"],
        rows,
    )
