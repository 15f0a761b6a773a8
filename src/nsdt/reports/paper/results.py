"""Select the records for the paper's tables, and look them up by dataset, model and variant."""

from dataclasses import dataclass, field
from functools import cached_property

from nsdt.datasets.catalog import BUILT_IN
from nsdt.datasets.splits import N_FOLDS
from nsdt.errors import count_of
from nsdt.records.record import DataFacts, Record
from nsdt.reports.paper.values import PAPER_DATASETS
from nsdt.reports.runs import (
    MODEL_LABELS,
    VALIDITIES,
    cell_of,
    choose_budget,
    clean_runs,
    data_suffix,
    flat_settings,
    group_by,
    known_first,
    measure,
    model_label,
    split_of,
    values_of,
    with_newest_settings,
)
from nsdt.reports.table import NOT_APPLICABLE, Blank, Cell, Number, Table, mean_of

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
    """Whether a run has no overrides, apart from the reading options of a user's own table."""
    allowed = () if record.dataset in BUILT_IN else ("dataset.",)
    has_overrides = not all(key.startswith(allowed) for key in record.overrides)
    return not has_overrides and _changed_keys(record.variant) is not None


def repeat_number(record: Record) -> int:
    """Number a run within its cell, by its noise pattern if it has one, else by its seed."""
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
    by_repeat = {repeat_number(run): run for run in with_newest_settings(current)}
    return [by_repeat[repeat] for repeat in sorted(by_repeat)]


def select(records: list[Record], budget: str | None = None) -> tuple[list[Record], list[str]]:
    """Keep one budget, one split of each dataset and one setting a cell; say what is left out.

    The records come oldest first. The budget is the one with the most runs, unless given. Folds
    win over the single split. Of data and settings, those of the newest run win.
    """
    notices = []

    def keep(kept: list[Record], runs: list[Record], reason: str) -> list[Record]:
        if n_left_out := len(runs) - len(kept):
            notices.append(f"{count_of(n_left_out, 'run')} {reason}")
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
            reason = f"on the single split of {dataset}, which has runs on folds"
            runs = keep(on_folds, runs, reason)
        reason = f"on {dataset} with other data than its newest run"
        runs = keep([run for run in runs if split_of(run) == split_of(runs[-1])], runs, reason)
        for (_, model, variant), cell in sorted(group_by(runs, cell_of).items()):
            current = _current_runs(cell, [run for run in runs if run.model == model])
            reason = f"of {model} ({variant}) on {dataset}, superseded by a run with other settings"
            chosen += keep(current, cell, reason)
    return chosen, notices


# The factor and the digits with which a metric is printed, unless they are 1 and 3.
UNITS: dict[str | None, tuple[int, int]] = {
    **dict.fromkeys((*VALIDITIES, "agreement", "full_model_agreement"), (100, 1)),
    **dict.fromkeys(("n_rules", "n_conditions"), (1, 0)),
    "noise_drop": (100, 2),
}
BUDGET_NOTES = {
    "cpu": " (short training, and a small FT-Transformer)",
    "paper": " (full-size networks, and longer training)",
    "smoke": " (barely trained)",
}


@dataclass(frozen=True)
class Results:
    """The records that `select` kept. A cell is a dataset, a model and a variant."""

    records: list[Record]
    published_records: list[Record] = field(default_factory=list)  # those on the same splits

    @cached_property
    def published(self) -> "Results":
        return Results(self.published_records)

    @cached_property
    def cells(self) -> dict[tuple[str, str, str], list[Record]]:
        return group_by(self.records, cell_of)

    def runs(self, dataset: str, model: str, variant: str = "default") -> list[Record]:
        """A cell's runs, in the order of their seeds or noise patterns."""
        return self.cells.get((dataset, model, variant), [])

    def mean(
        self, dataset: str, model: str, variant: str = "default", metric: str | None = None
    ) -> Number | Blank:
        """A metric's mean over a cell's runs, by default the main score's, in its printed unit."""
        factor, digits = UNITS.get(metric, (1, 3))
        values = (measure(run, metric, self.clean) for run in self.runs(dataset, model, variant))
        n_expected = len(self.noise_patterns if variant == "noise" else self.seeds)
        return mean_of((value and factor * value for value in values), digits, n_expected)

    def models(self, variant: str = "default") -> list[str]:
        names = (run.model for run in self.records if run.variant == variant)
        return known_first(names, MODEL_LABELS)

    @cached_property
    def node_models(self) -> list[str]:
        """G-NSDT and its variants: the models with learned nodes, apart from the paper's NSDT."""
        with_nodes = {r.model for r in self.records for kind in VALIDITIES if values_of([r], kind)}
        return known_first(with_nodes - {"nsdt"}, MODEL_LABELS)

    def head(self, dataset: str, model: str) -> list[Cell]:
        """The cells Dataset and Model. The second column is dropped if it would only say G-NSDT."""
        is_alone = self.node_models == ["gnsdt"]
        return [self.label(dataset), NOT_APPLICABLE if is_alone else model_label(model)]

    @cached_property
    def clean(self) -> dict[str, Record]:
        return clean_runs(self.records)

    def variants(self, model: str) -> set[str]:
        return {run.variant for run in self.records if run.model == model}

    @property
    def datasets(self) -> list[str]:
        return known_first((record.dataset for record in self.records), PAPER_DATASETS)

    @property
    def datasets_with_folds(self) -> set[str]:
        return {run.dataset for run in self.records if run.fold is not None}

    def data(self, dataset: str) -> DataFacts:
        return next(record.data for record in self.records if record.dataset == dataset)

    def label(self, dataset: str) -> str:
        return PAPER_DATASETS.get(dataset, dataset) + data_suffix(self.data(dataset))

    @property
    def budget(self) -> str:
        return self.records[0].budget

    @cached_property
    def seeds(self) -> list[int]:
        return sorted({record.seed for record in self.records})

    @cached_property
    def noise_patterns(self) -> list[int]:
        return sorted({record.noise.seed for record in self.records if record.noise})

    def describe_runs(self) -> str:
        """The seeds, the folds and the budget, for a caption."""
        text = "seed " if len(self.seeds) == 1 else "seeds "
        text += ", ".join(map(str, self.seeds))
        if with_folds := self.datasets_with_folds:
            text += ", each testing its own fold"
            if others := [self.label(name) for name in self.datasets if name not in with_folds]:
                text += f" (one split for {', '.join(others)})"
        return f"{text}; {self.budget} budget{BUDGET_NOTES.get(self.budget, '')}"

    def describe_literal_reading(self) -> str:
        """What the variant paper_to_the_letter is, and whether NSDT has settings of its own."""
        text = "Our literal reading of the paper has a random start and equal-width bins."
        text += " The paper itself prescribes neither."
        for dataset in self.datasets:
            runs = (self.runs(dataset, model, "paper_to_the_letter") for model in ("nsdt", "gnsdt"))
            for nsdt, gnsdt in zip(*runs, strict=False):
                differences = flat_settings(nsdt).items() ^ flat_settings(gnsdt).items()
                if {key for key, _ in differences} <= {"model._target_", "model.set_per_branch"}:
                    return f"{text} NSDT has G-NSDT's settings there, which may suit it less."
        return text

    def table(
        self, title: str, caption: str, header: list[str], rows: list[list[Cell]], name: str = ""
    ) -> Table:
        """Make a table whose caption ends with the seeds, the budget and any sample.

        The name defaults to the title's number: "Table 2b. Models" is named "table2b".
        """
        name = name or title.partition(".")[0].replace("Table ", "table")
        if not rows:
            return Table(name, title, "The folder holds no run for it.", header, [], self.budget)
        table = Table(name, title, caption, header, rows).without_unused_columns()
        texts = {cell for row in table.rows for cell in row if isinstance(cell, str)}
        texts.update(table.header)
        sentences = [caption, f"Runs: {self.describe_runs()}."]
        has_accuracy = "accuracy" in f"{title} {caption}".lower()
        for dataset in self.datasets:
            data = self.data(dataset)
            if self.label(dataset) in texts and data.partial:
                sample = PAPER_DATASETS.get(dataset, dataset)
                sentences.append(f"{sample} is a sample of {data.n_rows:,} rows.")
            if self.label(dataset) in texts and data.task == "regression" and has_accuracy:
                sentences.append(f"For {dataset}, an amount, read deviance explained for accuracy.")
        if any(text.startswith("Published") for text in texts):
            sentences.append(f"Published, on the same data: {self.published.describe_runs()}.")
        return Table(name, title, " ".join(sentences), table.header, table.rows, self.budget)
