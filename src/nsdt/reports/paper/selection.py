"""Which records fill the paper's tables. A cell's runs differ only in seed, fold and pattern."""

from nsdt.records.record import Record
from nsdt.reports.runs import choose_budget, flat_settings, group_by, split_of

N_FOLDS = 5

# The variants that the tables show, with the prefixes of the config keys that each may change.
VARIANT_KEYS: dict[str, tuple[str, ...]] = {
    "default": (),
    "noise": ("protocol.",),
    "no_regularizers": ("model.regularizer_weight",),
    "random_start": ("model.start",),
    "random_start_no_regularizers": ("model.start", "model.regularizer_weight"),
    "paper_to_the_letter": ("model.",),  # it has tuned settings of its own
    "no_set_shift": ("model.set_shift",),
    "set_per_branch": ("model.set_per_branch",),
}
# The same by a variant's first word, as in without_ranking, size_64 and simplified_72.
FAMILY_KEYS: dict[str, tuple[str, ...]] = {
    "without": ("model.regularizers",),
    "size": (
        "model.max_rules",
        "model.max_leaves",
        "model.estimator.max_rules",
        "model.estimator.max_leaf_nodes",
    ),
    "simplified": (),
}


def _changed_keys(variant: str) -> tuple[str, ...] | None:
    return VARIANT_KEYS.get(variant, FAMILY_KEYS.get(variant.partition("_")[0]))


def is_preset(record: Record) -> bool:
    return not record.overrides and _changed_keys(record.variant) is not None


def repeat_number(record: Record) -> int:
    """What tells the runs of a cell apart: the noise pattern if there is one, else the seed."""
    return record.noise.seed if record.noise else record.seed


def _has_matching_fold(record: Record) -> bool:
    """Seed k tests fold k, and noise pattern p goes with seed and fold p mod 5."""
    fold = record.seed % N_FOLDS
    return record.fold in (None, fold) and repeat_number(record) % N_FOLDS == fold


def _is_variant_of(run: Record, default: Record) -> bool:
    differences = flat_settings(run).items() ^ flat_settings(default).items()
    return all(name.startswith(_changed_keys(run.variant) or ()) for name, _ in differences)


def _current_runs(cell: list[Record], same_model: list[Record]) -> list[Record]:
    """The cell's runs that were made from the model's newest settings, one for each repeat."""
    keys = _changed_keys(cell[0].variant)
    defaults = [run for run in same_model if run.variant == "default"]
    same_family = [run for run in same_model if _changed_keys(run.variant) == keys]
    newest = (defaults or same_family)[-1]
    current = [run for run in cell if _is_variant_of(run, newest)]
    by_repeat = {
        repeat_number(run): run
        for run in current
        if flat_settings(run) == flat_settings(current[-1])
    }
    return [by_repeat[repeat] for repeat in sorted(by_repeat)]


def select(records: list[Record], budget: str | None = None) -> tuple[list[Record], list[str]]:
    """Keep one budget, one split of each dataset and one setting a cell; say what is left out.

    The records come oldest first. The budget is the one with the most runs, unless given. Folds
    win over the single split. Of data and settings, those of the newest run win.
    """
    notices = []

    def keep(kept: list[Record], runs: list[Record], reason: str) -> list[Record]:
        n_left_out = len(runs) - len(kept)
        if n_left_out == 1:
            notices.append(f"1 run {reason}")
        elif n_left_out > 1:
            notices.append(f"{n_left_out} runs {reason}")
        return kept

    reason = "with overrides, or from tuning or another protocol; nsdt compare shows them"
    presets = keep(list(filter(is_preset, records)), records, reason)
    reason = "whose fold or noise pattern is not that of its seed; nsdt compare shows them"
    presets = keep(list(filter(_has_matching_fold, presets)), presets, reason)
    if not presets:
        return [], notices

    budget = choose_budget(presets, budget)
    by_budget = group_by(presets, lambda run: run.budget)
    for other in sorted(by_budget.keys() - {budget}):
        keep([], by_budget[other], f"at the {other} budget; --budget {other} shows them")

    chosen = []
    for dataset, runs in sorted(group_by(by_budget[budget], lambda run: run.dataset).items()):
        if on_folds := [run for run in runs if run.fold is not None]:
            runs = keep(
                on_folds, runs, f"on the single split of {dataset}, which has runs on folds"
            )
        reason = f"on {dataset} with other data than its newest run"
        runs = keep([run for run in runs if split_of(run) == split_of(runs[-1])], runs, reason)
        for model, same_model in sorted(group_by(runs, lambda run: run.model).items()):
            for variant, cell in sorted(group_by(same_model, lambda run: run.variant).items()):
                reason = (
                    f"of {model} ({variant}) on {dataset}, superseded by a run with other settings"
                )
                chosen += keep(_current_runs(cell, same_model), cell, reason)
    return chosen, notices
