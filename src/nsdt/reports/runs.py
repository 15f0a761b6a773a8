"""Read a folder of records, and name, group and measure its runs."""

import json
import os
import warnings
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from nsdt.errors import InputError
from nsdt.records.record import DataFacts, Failure, Record, Scores
from nsdt.records.store import read_records, record_path

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Pair = tuple[Record, Record]

LEADERBOARD = "leaderboard"  # the variant; further entries add to it, as in leaderboard_256_rules

# What can be measured. A score is on the test rows, or with the prefix val_ on the validation rows.
SCORES = tuple(Scores.model_fields)
COSTS = ("n_rules", "n_conditions", "size", "fit_seconds")
VALIDITIES = ("valid_numeric", "valid_categorical")
FACTS = (*VALIDITIES, *COSTS, "noise_drop")
METRICS = (*SCORES, *FACTS, *(f"val_{name}" for name in SCORES))

PAPER_MODELS = {
    "knn": "KNN",
    "dtree": "DTree",
    "rforest": "RForest",
    "snn": "SNN",
    "autoint": "AutoInt",
    "ft_transformer": "FT-Transformer",
    "nsdt": "NSDT",
    "gnsdt": "G-NSDT",
}
MODEL_LABELS = PAPER_MODELS | {
    "linear": "Linear",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "ebm": "EBM",
    "ebm_defaults": "Default EBM",
    "aplr": "APLR",
    "tabm": "TabM",
    "ramp_rules": "Ramp rules",
    "figs": "FIGS",
}


def split_of(run: Record) -> Hashable:
    """Identify the data and its split. Only runs with the same ones are comparable."""
    data = run.data
    return run.dataset, data.fingerprint, data.split_seed, data.max_train_rows, run.fold is None


def data_suffix(data: DataFacts) -> str:
    """What follows a dataset's name wherever its figures appear."""
    if data.generated:
        return " (generated)"
    if "local copy" in (data.source or ""):
        return " (local copy)"
    return " (sample)" if data.partial else ""


def model_label(model: str) -> str:
    return MODEL_LABELS.get(model, model)


def known_first(names: Iterable[str], known: Iterable[str]) -> list[str]:
    """The distinct names: the known ones in their order, then the others alphabetically."""
    present, order = set(names), list(known)
    return [name for name in order if name in present] + sorted(present.difference(order))


def is_leaderboard_run(run: Record | Failure) -> bool:
    return run.variant.startswith(LEADERBOARD)


def main_metric(run: Record) -> str:
    """The score by which a run is judged unless another is asked for."""
    return "deviance_explained" if run.data.task == "regression" else "balanced_accuracy"


def direction(metric: str | None) -> int:
    """1 if higher is better, and -1 if lower is."""
    return -1 if metric in (*COSTS, "noise_drop") else 1


def measure(
    run: Record, metric: str | None = None, clean: Mapping[str, Record] | None = None
) -> float | None:
    """Return one of `METRICS`, by default the main one, or None if the run has no such value.

    The noise drop, (before − after) / before in the main metric, needs `clean_runs` as `clean`.
    """
    metric = metric or main_metric(run)
    if metric == "noise_drop":
        before = measure(clean[run.key]) if clean and run.key in clean else None
        after = measure(run)
        return 1 - after / before if before and before > 0 and after is not None else None
    if metric not in FACTS:
        scores = run.metrics.val if metric.startswith("val_") else run.metrics.test
        return None if scores is None else getattr(scores, metric.removeprefix("val_"))
    rules = run.rules
    return {
        "valid_numeric": rules.numeric_validity if rules else None,
        "valid_categorical": rules.categorical_validity if rules else None,
        "n_rules": rules.n_rules if rules else None,
        "n_conditions": rules.n_conditions if rules else run.n_splits,
        "size": run.size,
        "fit_seconds": None if run.resumed else run.fit_seconds,  # resumed: only the last epochs
    }[metric]


def values_of(
    runs: Iterable[Record], metric: str | None, clean: Mapping[str, Record] | None = None
) -> list[float]:
    """`measure` each run, and leave out those without the metric."""
    return [value for run in runs if (value := measure(run, metric, clean)) is not None]


def clean_runs(records: list[Record]) -> dict[str, Record]:
    """Map the key of each noisy run to the run that differs from it only in having no noise."""

    def identity(run: Record) -> Hashable:
        settings = (item for item in flat_settings(run).items() if item[0].startswith("model."))
        return split_of(run), run.model, run.budget, run.fold, run.seed, *settings

    clean = {identity(run): run for run in records if run.variant == "default" and not run.noise}
    noisy = {run.key: identity(run) for run in records if run.noise}
    return {key: clean[twin] for key, twin in noisy.items() if twin in clean}


def pairing_key(run: Record) -> tuple[int | None, int, int | None]:
    """The fold, the seed and the noise pattern."""
    return run.fold, run.seed, run.noise.seed if run.noise else None


def pair_runs(first: Iterable[Record], second: Iterable[Record]) -> list[Pair]:
    """Match runs by fold, seed and noise pattern, and leave out those without a partner."""
    partners = {pairing_key(run): run for run in second}
    return [(run, partners[pairing_key(run)]) for run in first if pairing_key(run) in partners]


def group_by(records: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return dict(groups)


def choose_budget(runs: list[Record], budget: str | None) -> str:
    """The given budget, or else the one with the most runs."""
    by_budget = group_by(runs, lambda run: run.budget)
    if budget is None:
        largest = max(by_budget.values(), key=lambda same: (len(same), same[-1].finished_at))
        return largest[0].budget
    if budget not in by_budget:
        choices = ", ".join(sorted(by_budget))
        raise InputError(f"no preset run has the budget {budget!r}; choose from {choices}")
    return budget


def as_typed(value: Any) -> str:
    """Spell a config value as on the command line.

    >>> as_typed(None), as_typed(True), as_typed("random"), as_typed([8, 16])
    ('null', 'true', 'random', '[8,16]')
    """
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _settings(record: Record) -> dict[str, Any]:
    """The model's and the noise's settings by config key, without the seed."""

    def flatten(settings: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for name, value in sorted(settings.items()):
            if isinstance(value, dict) and value:
                yield from flatten(value, f"{prefix}{name}.")
            elif name not in ("seed", "random_state"):
                yield prefix + name, value

    settings = dict(flatten(record.settings, "model."))
    if record.noise is not None:
        settings["protocol.feature_share"] = record.noise.feature_share
        settings["protocol.cell_share"] = record.noise.cell_share
    return settings


def flat_settings(record: Record) -> dict[str, str]:
    """The settings as text, in which 1, 1.0 and true differ."""
    return {key: as_typed(value) for key, value in _settings(record).items()}


def with_newest_settings(runs: list[Record]) -> list[Record]:
    """Keep the runs whose settings are those of the last one."""
    return [run for run in runs if flat_settings(run) == flat_settings(runs[-1])]


def cell_of(run: Record) -> tuple[str, str, str]:
    return run.dataset, run.model, run.variant


def mixed_source_notices(cells: Iterable[list[Record]]) -> list[str]:
    """One notice for each cell whose runs were made by different source code."""
    notices = []
    for runs in cells:
        by_source = group_by(runs, lambda run: run.environment.source_hash)
        if len(by_source) > 1:
            counts = ", ".join(f"{len(same)} of {name[:8]}" for name, same in by_source.items())
            notices.append(
                f"{runs[0].model} ({runs[0].variant}) on {runs[0].dataset} averages runs of "
                f"different source code ({counts}); force=true runs them again"
            )
    return notices


def read_folder(folder: Path) -> tuple[list[Record], list[str]]:
    """Return the folder's readable records, oldest first, and a notice for each damaged one."""
    records, notices = read_records(folder)
    readable = []
    for record in sorted(records, key=lambda record: (record.finished_at, record.key)):
        try:
            if record.test_hits:
                record.test_hits.unpack()
            readable.append(record)
        except (ValueError, zlib.error):
            notices.append(f"{record_path(folder, record)} is damaged (test_hits); delete it")
    return readable, [with_relative_paths(folder, notice) for notice in notices]


def with_relative_paths(folder: Path, message: str) -> str:
    """Shorten the paths in a message, so that a report is the same wherever its folder is."""
    return message.replace(f"{folder / 'runs'}{os.sep}", "runs/")


def require_records(folder: Path) -> tuple[list[Record], list[str]]:
    """Like `read_folder`, but a folder without a readable record is an error."""
    records, notices = read_folder(folder)
    if not records:
        cause = f" ({notices[0]})" if notices else ""
        raise InputError(
            f"{str(folder)!r} holds no readable record in runs/{cause}; "
            "give the results_dir of an nsdt-experiment sweep"
        )
    return records, notices


def load_runs(results_dir: str | os.PathLike[str]) -> pd.DataFrame:
    """Load a folder of records as a table with one row for each fit, the oldest first.

    Parameters
    ----------
    results_dir : str or path
        The `results_dir` of ``nsdt-experiment``. A damaged record is left out, with a warning.

    Returns
    -------
    DataFrame
        A value that a fit does not have is missing. The columns are:

        - ``dataset``, ``model``, ``variant``, ``budget``, ``seed``, ``fold``, ``noise_seed``,
          ``trial``, ``split_seed``, ``task``, ``n_train``, ``fingerprint`` and ``key``;
        - each score as ``val_auc``, ``test_auc`` and so on;
        - ``valid_numeric`` and ``valid_categorical``, the shares of valid nodes;
        - ``n_rules``, ``n_conditions`` (of a tree, its splits), ``size`` and ``fit_seconds``;
        - ``noise_drop``, the relative loss of a noisy fit against the same fit without noise;
        - the settings by config key, such as ``model.max_leaves``.

    Examples
    --------
    In a clone of the repository:

    >>> runs = load_runs("results/published/studies")
    >>> knn = runs[(runs["dataset"] == "credit") & (runs["model"] == "knn")]
    >>> len(knn[["test_auc", "fit_seconds"]])
    2
    """
    records, notices = require_records(Path(results_dir))
    for notice in notices:
        warnings.warn(notice, stacklevel=2)
    clean = clean_runs(records)
    names = [*(f"{rows}_{name}" for rows in ("val", "test") for name in SCORES), *FACTS]
    measured = [[measure(run, n.removeprefix("test_"), clean) for n in names] for run in records]
    identities = pd.DataFrame(
        {
            **run.model_dump(include={"dataset", "model", "variant", "budget", "seed", "fold"}),
            "noise_seed": run.noise.seed if run.noise else None,
            "trial": run.trial.number if run.trial else None,
            **run.data.model_dump(include={"split_seed", "task", "n_train", "fingerprint"}),
            "key": run.key,
        }
        for run in records
    ).astype(dict.fromkeys(("fold", "noise_seed", "trial"), "Int64"))
    settings = pd.DataFrame(run.overrides | _settings(run) for run in records)
    settings = settings[sorted(set(settings) - set(identities))]
    measures = pd.DataFrame(measured, columns=names, dtype=float)
    return pd.concat([identities, measures, settings], axis=1)
