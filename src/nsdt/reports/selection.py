"""Which records fill the tables. Runs that differ in more than their seed are never averaged."""

from nsdt.errors import InputError
from nsdt.records.record import Record
from nsdt.reports.runs import flat_settings, group_by

# The variants that the tables show, with the prefixes of the settings that each one changes.
CHANGES: dict[str, tuple[str, ...]] = {
    "default": (),
    "noise": ("noise.",),
    "no_regularizers": ("regularizer_weight",),
    "random_start": ("start",),
    "random_start_no_regularizers": ("start", "regularizer_weight"),
    "paper_to_the_letter": ("start", "binning"),
}
# The same by a variant's first word, as in without_ranking and size_64.
FAMILIES = {
    "without": ("regularizers",),
    "size": ("max_rules", "max_leaves", "estimator.max_rules", "estimator.max_leaf_nodes"),
}


def _changes(variant: str) -> tuple[str, ...] | None:
    return CHANGES.get(variant, FAMILIES.get(variant.partition("_")[0]))


def is_preset(record: Record) -> bool:
    return not record.overrides and _changes(record.variant) is not None


def _is_variant_of(run: Record, default: Record) -> bool:
    differences = flat_settings(run).items() ^ flat_settings(default).items()
    return all(name.startswith(_changes(run.variant) or ()) for name, _ in differences)


def select(records: list[Record], budget: str | None = None) -> tuple[list[Record], list[str]]:
    """Keep one budget, one version of each dataset and one setting a cell; say what is left out.

    The records come oldest first. The budget is the one with the most runs, unless given; of
    data and settings, those of the newest run win.
    """
    notices = []

    def keep(kept: list[Record], runs: list[Record], why_not: str) -> list[Record]:
        if n_left_out := len(runs) - len(kept):
            notices.append(f"{n_left_out} {'run' if n_left_out == 1 else 'runs'} {why_not}")
        return kept

    why = "with overrides, or from tuning or another protocol; nsdt compare shows them"
    presets = keep(list(filter(is_preset, records)), records, why)
    if not presets:
        return [], notices

    by_budget = group_by(presets, lambda run: run.budget)
    if budget is None:
        budget = max(by_budget.values(), key=lambda runs: (len(runs), runs[-1].finished_at))[
            0
        ].budget
    if budget not in by_budget:
        held = ", ".join(sorted(by_budget))
        raise InputError(f"no preset run has the budget {budget!r}; choose from {held}")
    for other in sorted(by_budget.keys() - {budget}):
        keep([], by_budget[other], f"at the {other} budget; --budget {other} shows them")

    chosen = []
    for dataset, runs in sorted(group_by(by_budget[budget], lambda run: run.dataset).items()):
        why = f"on {dataset} with other data than its newest run"
        runs = keep([run for run in runs if run.data == runs[-1].data], runs, why)
        cells = group_by(runs, lambda run: (run.model, run.variant))
        for (model, variant), cell in sorted(cells.items()):
            kin = [r for r in runs if (r.model, _changes(r.variant)) == (model, _changes(variant))]
            default = cells.get((model, "default"), kin)[-1]
            current = [run for run in cell if _is_variant_of(run, default)]
            by_seed = {
                run.seed: run for run in current if flat_settings(run) == flat_settings(current[-1])
            }
            why = f"of {model} ({variant}) on {dataset}, superseded by a run with other settings"
            chosen += keep([by_seed[seed] for seed in sorted(by_seed)], cell, why)
    return chosen, notices
