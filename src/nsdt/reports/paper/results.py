"""The selected records by dataset, model and variant, with their labels."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from nsdt.errors import InputError
from nsdt.records.record import DataFacts, Record
from nsdt.reports.labels import MODEL_LABELS, known_first
from nsdt.reports.paper.selection import repeat_number, select
from nsdt.reports.paper.values import PAPER_DATASETS
from nsdt.reports.runs import (
    data_suffix,
    group_by,
    read_folder,
    score_on_test,
    split_of,
)
from nsdt.reports.table import Blank, Cell, Number, Table, mean_of

BUDGET_NOTES = {
    "cpu": " (short training, and a small FT-Transformer)",
    "smoke": " (barely trained)",
}


@dataclass(frozen=True)
class Grid:
    """Records of one budget. A cell is a dataset, a model and a variant."""

    records: list[Record] = field(default_factory=list)

    @cached_property
    def cells(self) -> dict[tuple[str, str, str], list[Record]]:
        return group_by(self.records, lambda run: (run.dataset, run.model, run.variant))

    def runs(self, dataset: str, model: str, variant: str = "default") -> dict[int, Record]:
        """A cell's runs by seed, or by noise pattern if they have noise."""
        return {repeat_number(run): run for run in self.cells.get((dataset, model, variant), [])}

    def mean(
        self,
        values: Iterable[float | None],
        *,
        percent: bool = False,
        digits: int = 3,
        noise: bool = False,
    ) -> Number | Blank:
        n_expected = len(self.noise_patterns if noise else self.seeds)
        return mean_of(values, percent=percent, digits=digits, n_seeds=n_expected)

    def score(
        self, dataset: str, model: str, variant: str = "default", metric: str = "balanced_accuracy"
    ) -> Number | Blank:
        runs = self.runs(dataset, model, variant).values()
        return self.mean((score_on_test(run, metric) for run in runs), noise=variant == "noise")

    def models(self, variant: str = "default") -> list[str]:
        names = (run.model for run in self.records if run.variant == variant)
        return known_first(names, MODEL_LABELS)

    def variants(self, model: str) -> set[str]:
        return {run.variant for run in self.records if run.model == model}

    @property
    def datasets(self) -> list[str]:
        return known_first((record.dataset for record in self.records), PAPER_DATASETS)

    @property
    def datasets_with_folds(self) -> list[str]:
        names = (run.dataset for run in self.records if run.fold is not None)
        return known_first(names, PAPER_DATASETS)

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


@dataclass(frozen=True)
class Results(Grid):
    published: Grid = field(default_factory=Grid)  # only its runs on the same splits as ours
    left_out: list[str] = field(default_factory=list)

    def table(
        self, name: str, title: str, caption: str, header: list[str], rows: list[list[Cell]]
    ) -> Table:
        """Make a table whose caption ends with the seeds, the budget and any sample."""
        if not rows:
            return Table(name, title, "The folder holds no run for it.", header, [], self.budget)
        table = Table(name, title, caption, header, rows).without_unused_columns()
        texts = {cell for row in table.rows for cell in row if isinstance(cell, str)}
        texts.update(table.header)
        sentences = [caption, f"Runs: {self.describe_runs()}."]
        for dataset in self.datasets:
            data = self.data(dataset)
            if self.label(dataset) in texts and data.partial:
                sample = PAPER_DATASETS.get(dataset, dataset)
                sentences.append(f"{sample} is a sample of {data.n_rows:,} rows.")
        if any(text.startswith("Published") for text in texts):
            sentences.append(f"Published, on the same data: {self.published.describe_runs()}.")
        return Table(name, title, " ".join(sentences), table.header, table.rows, self.budget)


def load_results(
    folder: Path, records: list[Record], published_dir: Path | None, budget: str | None
) -> Results:
    """`records` are those of `folder`, oldest first."""
    chosen, left_out = select(records, budget)
    if not chosen:
        raise InputError(
            f"no run in {str(folder)!r} can fill the tables, which take only runs with the preset "
            "settings, where seed k tests fold k (fold=seed); use `nsdt compare`"
        )
    published: list[Record] = []
    if published_dir is not None:
        our_splits = set(map(split_of, chosen))
        theirs, problems = read_folder(published_dir)
        left_out += [f"published {problem}" for problem in problems]
        published, _ = select([run for run in theirs if split_of(run) in our_splits])
    return Results(chosen, Grid(published), left_out)
