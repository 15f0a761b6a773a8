"""The leaderboard: untuned models, ranked over a suite of tables."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

from nsdt.errors import InputError, count_of
from nsdt.records.record import DataFacts, Failure, Record, read_failures
from nsdt.reports import document, statistics
from nsdt.reports.document import BLUE, GREY, MARKERS, ORANGE, Block, Picture, Report, short
from nsdt.reports.runs import (
    LEADERBOARD,
    MODEL_LABELS,
    choose_budget,
    data_suffix,
    group_by,
    is_leaderboard_run,
    known_first,
    measure,
    mixed_source_notices,
    model_label,
    split_of,
    values_of,
    with_newest_settings,
)
from nsdt.reports.statistics import ALPHA, MARGIN, seed_interval
from nsdt.reports.table import FAILED, NOT_APPLICABLE, Cell, Number, Table, bold_best, count, number

TASKS = {"binary": "Two classes", "multiclass": "More classes", "regression": "Regression"}
METRICS = {"binary": "auc", "multiclass": "accuracy", "regression": "r2"}
METRIC_LABELS = {"binary": "AUC", "multiclass": "accuracy", "regression": "R²"}
COSTS = {"size": "conditions, splits or parameters", "fit_seconds": "seconds to fit"}
# With ten models, Wilcoxon's smallest p-value on fewer tables does not survive Holm's correction.
MIN_TABLES_TO_TEST = 11


@dataclass(frozen=True)
class Entry:
    """A model and a variant, such as ramp rules with 128 rules."""

    model: str
    variant: str = LEADERBOARD

    def __str__(self) -> str:
        detail = self.variant.removeprefix(LEADERBOARD).replace("_", " ")
        return model_label(self.model) + (f",{detail}" if detail else "")

    @property
    def color(self) -> str:
        return ORANGE if self.model in ("nsdt", "gnsdt", "ramp_rules") else BLUE


REFERENCE = Entry("lightgbm")
GNSDT = Entry("gnsdt")
# What G-NSDT is compared with, and the bar that the difference must be above.
CLAIMS = {
    "G-NSDT beats DTree": (Entry("dtree"), 0.0),
    "G-NSDT is on a par with FT-Transformer": (Entry("ft_transformer"), -MARGIN),
    "G-NSDT is on a par with LightGBM (not in the paper)": (REFERENCE, -MARGIN),
    "G-NSDT is on a par with TabM (not in the paper)": (Entry("tabm"), -MARGIN),
}


@dataclass(frozen=True)
class Row:
    """One table. An entry has runs on all of its folds, or has failed on one."""

    name: str
    data: DataFacts
    runs: dict[Entry, list[Record]]
    failures: dict[Entry, Failure]


@dataclass(frozen=True)
class Board:
    rows: list[Row]
    entries: list[Entry]
    budget: str

    @cached_property
    def by_task(self) -> dict[str, "Board"]:
        rows = group_by(self.rows, lambda row: str(row.data.task))
        return {task: replace(self, rows=rows[task]) for task in TASKS if task in rows}

    @property
    def records(self) -> list[Record]:
        return [run for row in self.rows for runs in row.runs.values() for run in runs]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The mean test score over the folds, by table and entry. It is NaN after a failure."""

        def mean(runs: list[Record]) -> float:
            return float(np.array([measure(r, METRICS[r.data.task]) for r in runs], float).mean())

        means = [{entry: mean(runs) for entry, runs in row.runs.items()} for row in self.rows]
        return pd.DataFrame(means, columns=self.entries, dtype=float)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        return statistics.rank(self.scores)

    @cached_property
    def differs(self) -> NDArray[np.bool_]:
        """For each pair of entries, in the order of `ranks`, whether the tests tell them apart."""
        scores = self.scores[self.ranks.columns].to_numpy()
        any_differs = statistics.friedman_p_value(scores) < ALPHA
        return (statistics.pairwise_p_values(scores) < ALPHA) & any_differs

    def median(self, entry: Entry, metric: str) -> float | None:
        """The median over the tables, after averaging the folds."""
        by_table = (values_of(row.runs.get(entry, []), metric) for row in self.rows)
        means = [np.mean(values) for values in by_table if values]
        return float(np.median(means)) if means else None

    def label(self, entry: Entry) -> str:
        """A dagger marks ramp rules on OpenML's tables, on which they were designed."""
        is_favoured = entry.model == "ramp_rules" and any(row.data.source for row in self.rows)
        return f"{entry} †" if is_favoured else str(entry)

    def describe_runs(self) -> str:
        """Describe the settings, the caps on rows and the data, for a caption."""
        n_folds = sorted({len(runs) for row in self.rows for runs in row.runs.values()})
        text = f"Every model has its defaults, untuned, at the {self.budget} budget"
        if caps := [r.data.n_train for r in self.rows if r.data.n_train == r.data.max_train_rows]:
            text += f", which cuts {len(caps)} of these tables to {max(caps):,} training rows"
        if self.budget != "paper":
            text += "; the networks train for a few epochs"
            if any(entry.model == "ebm" for entry in self.entries):
                text += ", and EBM has quicker settings than its library's"
        text += f". Folds of each table: {' or '.join(map(str, n_folds))}."
        if n_copies := sum("local copy" in (row.data.source or "") for row in self.rows):
            text += (
                f" Local copies stand in for {n_copies} of OpenML's tables, and may differ from "
                "them in rows, columns and levels, and so in folds."
            )
        if any(self.label(entry).endswith("†") for entry in self.entries):
            text += " † Ramp rules were designed on the packaged suite, which favours them there."
        return text

    def table(
        self, name: str, title: str, caption: str, header: list[str], rows: list[list[Cell]]
    ) -> Table:
        caption = f"{caption} {self.describe_runs()}"
        return Table(name, title, caption, header, rows, self.budget).without_unused_columns()


def _entry(run: Record | Failure) -> Entry:
    return Entry(run.model, run.variant)


def _table_name(dataset: str, source: str | None) -> str:
    """Records of format 2 name every table of `dataset=openml` "openml"; its source differs."""
    return source if dataset == "openml" and source else dataset


def _row(name: str, runs: list[Record], failures: list[Failure], entries: list[Entry]) -> Row | str:
    """Return the row of a table's newest data, folds and settings, or why it has none."""
    current = [run for run in runs if split_of(run) == split_of(runs[-1])]
    newest_fold = {run.seed: run.fold for run in current}
    by_entry = group_by((run for run in current if run.fold == newest_fold[run.seed]), _entry)
    done = {(e, run.seed): run for e in by_entry for run in with_newest_settings(by_entry[e])}
    failed = {(_entry(failure), failure.seed): failure for failure in failures}
    seeds = sorted({seed for _, seed in done})
    row = Row(name + data_suffix(runs[-1].data), runs[-1].data, {}, {})
    for entry in entries:
        lacking = [seed for seed in seeds if (entry, seed) not in done]
        if not lacking:
            row.runs[entry] = [done[entry, seed] for seed in seeds]
        elif known := [failed[entry, seed] for seed in lacking if (entry, seed) in failed]:
            row.failures[entry] = known[0]
        else:
            has_run = any(_entry(run) == entry and run.seed == lacking[0] for run in runs)
            detail = " on the newest data, fold and settings" if has_run else ""
            return f"{name}, on which {entry} has not run with seed {lacking[0]}{detail}"
    return row


def load_board(folder: Path, records: list[Record], budget: str | None) -> tuple[Board, list[str]]:
    """Return the board, and a notice for whatever it leaves out. The records come oldest first."""
    runs = [run for run in records if is_leaderboard_run(run) and not run.overrides]
    if not runs:
        raise InputError(
            f"every run in {str(folder)!r} has overrides, and the leaderboard takes the models' "
            "defaults; use `nsdt compare`"
        )
    budget = choose_budget(runs, budget)
    runs = [run for run in runs if run.budget == budget]
    failures = [
        failure
        for failure in read_failures(folder)
        if is_leaderboard_run(failure) and failure.budget == budget and not failure.overrides
    ]
    present = {*map(_entry, runs), *map(_entry, failures)}
    models = known_first((entry.model for entry in present), MODEL_LABELS)
    entries = sorted(present, key=lambda entry: (models.index(entry.model), entry.variant))

    by_table = group_by(runs, lambda run: _table_name(run.dataset, run.data.source))
    failed = group_by(failures, lambda failure: _table_name(failure.dataset, failure.source))
    found = [
        _row(name, same, failed.get(name, []), entries) for name, same in sorted(by_table.items())
    ]
    notices = [each for each in found if isinstance(each, str)]
    notices += [f"{name}, on which every fit failed" for name in sorted(failed.keys() - by_table)]
    board = Board([each for each in found if isinstance(each, Row)], entries, budget)
    if not board.rows:
        raise InputError(f"no table has all its runs yet, such as {notices[0]}; finish the sweep")
    if n_unused := len(records) - len(board.records):
        notices.append(
            f"{n_unused} of the runs: of the tables above, of a model that failed on another "
            "fold, or with another protocol, budget, data or settings"
        )
    return board, notices


def ranks_table(board: Board, name: str, title: str) -> Table:
    ranks, n_failed = board.ranks, board.scores.isna().sum()
    rows: list[list[Cell]] = []
    for entry in ranks.columns:
        interval = seed_interval(ranks[entry].tolist())
        has_wins = REFERENCE in ranks and entry != REFERENCE
        mean = FAILED if n_failed[entry] else number(float(board.scores[entry].mean()))
        rows.append(
            [
                board.label(entry),
                number(interval.estimate, 2),
                *interval.ends(2, within=(1, len(board.entries))),
                number(int((ranks[entry] < ranks[REFERENCE]).sum()) if has_wins else None, 0),
                mean if len(board.by_task) == 1 else NOT_APPLICABLE,
                number(board.median(entry, "size"), 0),
                number(board.median(entry, "fit_seconds"), 1),
                number(int(n_failed[entry]) if n_failed.any() else None, 0),
            ]
        )
    metrics = [METRIC_LABELS[task] for task in board.by_task]
    caption = (
        f"Ranks by test {' or '.join(metrics)} on {count_of(len(board.rows), 'table')}, after "
        "averaging the folds; 1 is the best, and a failure is last. Low and High are Student's 95% "
        "interval over the tables. Size (conditions, splits or parameters) and seconds are medians."
    )
    header = ["Model", "Mean rank", "Low", "High", "Wins against LightGBM", f"Mean {metrics[0]}"]
    header += ["Size", "Fit seconds", "Failed tables"]
    return board.table(name, title, caption, header, rows)


def scores_table(board: Board, task: str) -> Table:
    rows: list[list[Cell]] = []
    for row, scores in zip(board.rows, board.scores.to_numpy().tolist(), strict=True):
        cells = [FAILED if np.isnan(score) else Number(score) for score in scores]
        rows.append([row.name, count(row.data.n_train), *bold_best(cells)])
    caption = f"The mean test {METRIC_LABELS[task]} over the folds, the best in bold."
    header = ["Table", "Training rows", *map(board.label, board.entries)]
    return board.table(f"scores_{task}", f"{TASKS[task]}: each table", caption, header, rows)


def failures_table(board: Board) -> Table:
    rows: list[list[Cell]] = [
        [row.name, str(entry), count(failure.seed), failure.message]
        for row in board.rows
        for entry, failure in row.failures.items()
    ]
    caption = "The first failure of each model on each table."
    return Table("failures", "Failed fits", caption, ["Table", "Model", "Seed", "Error"], rows)


def _claim_cells(board: Board, other: Entry, bar: float) -> list[Cell]:
    differences = board.scores[GNSDT] - board.scores[other]
    if differences.hasnans:
        return [FAILED, NOT_APPLICABLE, NOT_APPLICABLE, FAILED]
    interval = seed_interval(differences.tolist())
    verdict = statistics.verdict(interval, bar, can_tie=bar == 0)
    estimate = Number(interval.estimate, digits=4, signed=True)
    return [estimate, *interval.ends(4), verdict if len(differences) > 1 else "one table"]


def claims_table(board: Board) -> Table:
    rows: list[list[Cell]] = []
    for claim, (other, bar) in CLAIMS.items():
        for task, part in board.by_task.items():
            if GNSDT in board.entries and other in board.entries:
                label = f"{TASKS[task]} ({METRIC_LABELS[task]})"
                rows.append([claim, label, count(len(part.rows)), *_claim_cells(part, other, bar)])
    caption = (
        "G-NSDT's test score minus the other model's, with Student's 95% interval over the "
        f"tables. On a par means at most {MARGIN} worse. The paper's own tables have two classes."
    )
    header = ["Claim", "Task", "Tables", "Difference", "Low", "High", "Verdict"]
    return board.table("claims", "The paper's claims on these tables", caption, header, rows)


def critical_difference(board: Board) -> Figure:
    """One line for each model, at its mean rank. A bar joins those that no test tells apart."""
    entries, spans = list(board.ranks.columns), statistics.undivided_spans(board.differs)
    figure = Figure(figsize=(7, 0.9 + 0.24 * len(entries)))
    axes, bars = figure.subplots(1, 2, sharey=True, width_ratios=[6, 1])
    for line, entry in enumerate(entries):
        rank = seed_interval(board.ranks[entry].tolist())
        axes.errorbar(rank.estimate, line, xerr=rank.radius, fmt="o", ms=5, color=entry.color)
    axes.set_yticks(range(len(entries)), [short(board.label(e), 28) for e in entries])
    axes.set(xlim=(0.8, len(entries) + 0.2), ylim=(len(entries) - 0.5, -0.5))
    axes.set(xticks=range(1, len(entries) + 1), xlabel=f"mean rank on {len(board.rows)} tables")
    axes.grid()
    for place, span in enumerate(spans):
        bars.plot([place, place], span, color="black", lw=3, solid_capstyle="round")
    bars.set(xlim=(-0.7, max(len(spans), 3) - 0.3), xticks=[], xlabel="not told\napart")
    bars.tick_params(left=False)
    bars.spines[:].set_visible(False)
    bars.grid(axis="y")
    return figure


def score_against_cost(board: Board, task: str) -> Figure:
    """The mean score against the median size, and against the median time to fit."""
    figure = Figure(figsize=(9, 3.2))
    panels = figure.subplots(1, len(COSTS), sharey=True)
    for axes, (metric, axis_label) in zip(panels, COSTS.items(), strict=True):
        for i, entry in enumerate(board.entries):
            cost, score = board.median(entry, metric), board.scores[entry].mean(skipna=False)
            if cost and not np.isnan(score):
                marker, label = MARKERS[i % len(MARKERS)], short(board.label(entry), 28)
                axes.plot(cost, score, marker, ms=7, color=entry.color, label=label)
        document.set_log_x(axes, EngFormatter(sep="") if metric == "size" else "{x:,.9g}")
        axes.set_xlabel(axis_label)
        axes.grid(color=GREY, alpha=0.25)
    panels[0].set_ylabel(f"mean test {METRIC_LABELS[task]}")
    lines = {line.get_label(): line for axes in panels[::-1] for line in axes.lines}
    figure.legend(handles=list(lines.values()), loc="outside right center", frameon=False)
    return figure


def _diagram(board: Board, name: str) -> list[Block]:
    if len(board.rows) < MIN_TABLES_TO_TEST or len(board.entries) < 3:
        needs = f"{MIN_TABLES_TO_TEST} tables and three models"
        text = f"This group is too small to test, which takes {needs}.\n"
        return [Picture(name, "", "", None), text]
    # Two entries that do not differ share no bar if a pair ranked between them differs.
    pairs = "; ".join(
        f"{board.ranks.columns[i]} and {board.ranks.columns[j]}"
        for i, j in combinations(range(len(board.entries)), 2)
        if not board.differs[i, j] and board.differs[i : j + 1, i : j + 1].any()
    )
    exceptions = f"These share no bar, but do not differ either: {pairs}. " if pairs else ""
    caption = (
        "Mean ranks with 95% intervals; ours are orange. Friedman's test gives p = "
        f"{statistics.friedman_p_value(board.scores.to_numpy()):.2g}. A bar joins models of which "
        f"no pair differs at the {ALPHA:.0%} level, by Wilcoxon's signed-rank test with Holm's "
        f"correction. {exceptions}{board.describe_runs()}"
    )
    draw = partial(critical_difference, board)
    return [Picture(name, "Critical-difference diagram", caption, draw)]


def write_leaderboard(
    folder: Path, records: list[Record], damaged: list[str], budget: str | None
) -> Report:
    board, left_out = load_board(folder, records, budget)
    sections: dict[str, list[Block]] = {
        heading: [table]
        for heading, table in [
            ("Verdicts", claims_table(board)),
            ("Failures", failures_table(board)),
        ]
        if table.rows
    }
    if len(board.by_task) > 1:
        ranks = ranks_table(board, "ranks", "Mean ranks on all tables")
        sections["All tables"] = [ranks, *_diagram(board, "diagram")]
    for task, part in board.by_task.items():
        caption = (
            "The mean score and the median cost over the tables; ours are orange. A model that "
            f"failed on a table has no mean and no point. {part.describe_runs()}"
        )
        draw = partial(score_against_cost, part, task)
        sections[TASKS[task]] = [
            ranks_table(part, f"ranks_{task}", f"{TASKS[task]}: mean ranks"),
            *_diagram(part, f"diagram_{task}"),
            Picture(f"cost_{task}", "Score against size and time", caption, draw),
            scores_table(part, task),
        ]
    head = (
        f"# Leaderboard\n\nRendered by `nsdt tables` from {len(board.records):,} of the records "
        f"in `runs/`: {count_of(len(board.entries), 'model')} on "
        f"{count_of(len(board.rows), 'table')}.\n"
    )
    mixed = mixed_source_notices(runs for row in board.rows for runs in row.runs.values())
    return document.write_document(folder, head, sections, damaged + left_out, mixed)
