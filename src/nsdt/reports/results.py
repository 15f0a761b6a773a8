"""The selected records as a grid of dataset, model and variant, with their labels."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from nsdt.errors import InputError
from nsdt.records.record import DataFacts, Record
from nsdt.reports.paper import values as paper
from nsdt.reports.runs import read_folder, require_records
from nsdt.reports.selection import is_preset, select
from nsdt.reports.table import Blank, Cell, Number, Table, mean_of

MODEL_LABELS = paper.MODELS | {
    "lightgbm": "LightGBM",
    "ebm": "EBM",
    "ramp_rules": "Ramp rules",
    "figs": "FIGS",
}
BUDGET_NOTES = {
    "cpu": " (short training, and a small FT-Transformer)",
    "smoke": " (barely trained)",
}


def model_label(model: str) -> str:
    return MODEL_LABELS.get(model, model)


def known_first(names: Iterable[str], known: Iterable[str]) -> list[str]:
    """The distinct names: the known ones in their order, then the others by the alphabet."""
    held, order = set(names), list(known)
    return [name for name in order if name in held] + sorted(held.difference(order))


def dataset_label(dataset: str, data: DataFacts) -> str:
    label = paper.DATASETS.get(dataset, dataset)
    return label + (" (generated)" if data.generated else " (sample)" if data.partial else "")


def accuracy(record: Record) -> float | None:
    return record.metrics.test.balanced_accuracy if record.metrics.test else None


@dataclass(frozen=True)
class Grid:
    """Records of one budget, at most one for each dataset, model, variant and seed."""

    records: list[Record] = field(default_factory=list)

    def runs(self, dataset: str, model: str, variant: str = "default") -> dict[int, Record]:
        cell = (dataset, model, variant)
        return {
            run.seed: run for run in self.records if (run.dataset, run.model, run.variant) == cell
        }

    def mean(
        self, per_seed: Iterable[float | None], *, percent: bool = False, digits: int = 3
    ) -> Number | Blank:
        return mean_of(per_seed, percent=percent, digits=digits, n_seeds=len(self.seeds))

    def accuracy(self, dataset: str, model: str, variant: str = "default") -> Number | Blank:
        return self.mean(map(accuracy, self.runs(dataset, model, variant).values()))

    def models(self, variant: str = "default") -> list[str]:
        return known_first((r.model for r in self.records if r.variant == variant), MODEL_LABELS)

    @property
    def datasets(self) -> list[str]:
        return known_first((record.dataset for record in self.records), paper.DATASETS)

    def data(self, dataset: str) -> DataFacts:
        return next(record.data for record in self.records if record.dataset == dataset)

    def label(self, dataset: str) -> str:
        return dataset_label(dataset, self.data(dataset))

    @property
    def budget(self) -> str:
        return self.records[0].budget

    @property
    def seeds(self) -> list[int]:
        return sorted({record.seed for record in self.records})

    def conditions(self) -> str:
        seeds = self.seeds
        return (
            f"{'seed' if len(seeds) == 1 else 'seeds'} {', '.join(map(str, seeds))}; "
            f"{self.budget} budget{BUDGET_NOTES.get(self.budget, '')}"
        )


@dataclass(frozen=True)
class Results(Grid):
    published: Grid = Grid()  # only its runs on the same data as ours
    left_out: list[str] = field(default_factory=list)

    def table(
        self, name: str, title: str, caption: str, header: list[str], rows: list[list[Cell]]
    ) -> Table:
        """A table whose caption ends with the seeds, the budget and any sample."""
        if not rows:
            return Table(name, title, "The folder holds no run for it.", header, [], self.budget)
        table = Table(name, title, caption, header, rows).without_unused_columns()
        texts = {cell for row in table.rows for cell in row if isinstance(cell, str)}
        texts.update(table.header)
        sentences = [caption, f"Runs: {self.conditions()}."]
        for dataset in self.datasets:
            data = self.data(dataset)
            if self.label(dataset) in texts and data.partial:
                sample = paper.DATASETS.get(dataset, dataset)
                sentences.append(f"{sample} is a sample of {data.n_rows:,} rows.")
        if any(text.startswith("Published") for text in texts):
            sentences.append(f"Published, on the same data: {self.published.conditions()}.")
        return Table(name, title, " ".join(sentences), table.header, table.rows, self.budget)


def load_results(folder: Path, published_dir: Path | None, budget: str | None) -> Results:
    records, damaged = require_records(folder)
    chosen, left_out = select(records, budget)
    if not chosen:
        raise InputError(
            f"every run in {str(folder)!r} has overrides or comes from tuning, and only the "
            "presets' runs fill the tables; use `nsdt compare`"
        )
    published: list[Record] = []
    if published_dir is not None:
        ours = {(run.dataset, run.data.fingerprint, run.data.split_seed) for run in chosen}
        theirs, problems = read_folder(published_dir)
        damaged += [f"published {problem}" for problem in problems]
        published, _ = select(
            [
                run
                for run in filter(is_preset, theirs)
                if (run.dataset, run.data.fingerprint, run.data.split_seed) in ours
            ]
        )
    return Results(chosen, Grid(published), damaged + left_out)
