"""Read and write the folder of records.

A run's files lie in ``RESULTS_DIR/runs/<dataset>/<model>/`` and share one name:

- ``<name>.json`` is the record;
- ``<name>.rules.json`` is the model file of a rule model;
- ``<name>.probabilities.npz`` holds the predicted probabilities of the test rows;
- ``<name>.network.pt`` holds the parameters of the trained network, if they were asked for.
"""

import json
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from nsdt.atomic import atomic_path, write_text
from nsdt.errors import InputError
from nsdt.records.migration import migrate
from nsdt.records.record import FORMAT_VERSION, Record, Setup

RULES_SUFFIX = ".rules.json"
PROBABILITIES_SUFFIX = ".probabilities.npz"
NETWORK_SUFFIX = ".network.pt"

Folder = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Probabilities:
    """What a fitted model predicted for its test rows.

    Attributes
    ----------
    rows : ndarray of shape (n_test,)
        Positions in the cleaned dataset, for ``dataset.X.iloc[rows]``.
    y_true : ndarray of shape (n_test,)
        The labels of those rows, or their amounts per unit of exposure.
    y_proba : ndarray of shape (n_test, n_classes)
        The output of `predict_proba`; for a regression, that of `predict`, of shape (n_test,).
    """

    rows: NDArray[Any]
    y_true: NDArray[Any]
    y_proba: NDArray[Any]


def run_name(
    *,
    dataset: str,
    model: str,
    variant: str,
    seed: int,
    key: str,
    fold: int | None = None,
    noise_seed: int | None = None,
) -> str:
    """Return the relative path, without a suffix, that all the files of a run share.

    >>> run_name(dataset="credit", model="knn", variant="default", seed=3, fold=3, key="5e1f")
    'credit/knn/default-seed3-fold3-5e1f'
    """
    parts = [variant, f"seed{seed}"]
    if fold is not None:
        parts.append(f"fold{fold}")
    if noise_seed not in (None, seed):
        parts.append(f"noise{noise_seed}")
    return f"{dataset}/{model}/{'-'.join(parts)}-{key}"


def record_path(results_dir: Folder, record: Setup) -> Path:
    """Return the path of the record's own file."""
    name = run_name(
        dataset=record.dataset,
        model=record.model,
        variant=record.variant,
        seed=record.seed,
        key=record.key,
        fold=record.fold,
        noise_seed=record.noise.seed if record.noise else None,
    )
    return Path(results_dir, "runs", f"{name}.json")


def rules_path(results_dir: Folder, record: Record) -> Path:
    """Return the path of the record's model file, for `RuleSet.load`. It may not exist."""
    return record_path(results_dir, record).with_suffix(RULES_SUFFIX)


def probabilities_path(results_dir: Folder, record: Record) -> Path:
    """Return the path of the record's test probabilities. It may not exist."""
    return record_path(results_dir, record).with_suffix(PROBABILITIES_SUFFIX)


def network_path(results_dir: Folder, record: Record) -> Path:
    """Return the path of the network's `state_dict`, which a run with `save_network` writes."""
    return record_path(results_dir, record).with_suffix(NETWORK_SUFFIX)


def write_record(results_dir: Folder, record: Record) -> Path:
    """Write the record atomically, and return its path."""
    path = record_path(results_dir, record)
    write_text(path, record.model_dump_json(indent=1) + "\n")
    return path


def read_record(path: Path) -> Record:
    """Read one record, of this format or an older one. A damaged file raises InputError."""
    try:
        content = json.loads(path.read_bytes())
        if (version := content["format_version"]) <= FORMAT_VERSION:
            return Record.model_validate(migrate(content))
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except ValueError as error:
        cause = str(error)
    except (KeyError, TypeError, AttributeError):
        cause = "it lacks the fields of a record"
    else:
        raise InputError(f"{path} has the newer format {version}; upgrade nsdt to read it")
    raise InputError(f"{path} is damaged ({cause}); delete it, and run its command again")


def read_records(results_dir: Folder) -> tuple[list[Record], list[str]]:
    """Read all the records of a results folder.

    Parameters
    ----------
    results_dir : str or path
        The `results_dir` of `nsdt-experiment`.

    Returns
    -------
    records : list of Record
    problems : list of str
        One message for each file that could not be read.

    Examples
    --------
    In a clone of the repository:

    >>> records, problems = read_records("results/published")
    >>> runs = [r for r in records if (r.dataset, r.model) == ("credit", "gnsdt")]
    >>> all(0.5 < run.metrics.test.auc < 1 for run in runs if run.variant == "default"), problems
    (True, [])
    """
    records: dict[Path, Record] = {}  # by the path it should have, so that a copy counts once
    problems = []
    for path in sorted(Path(results_dir, "runs").rglob("*.json")):
        if path.name.endswith(RULES_SUFFIX):
            continue
        try:
            record = read_record(path)
        except (InputError, OSError) as error:
            problems.append(str(error))
        else:
            records[record_path(results_dir, record)] = record
    return list(records.values()), problems


def write_probabilities(results_dir: Folder, record: Record, test: Probabilities) -> None:
    """Write the test probabilities beside the record, atomically."""
    with atomic_path(probabilities_path(results_dir, record)) as path, path.open("wb") as file:
        np.savez_compressed(
            file, allow_pickle=False, rows=test.rows, y_true=test.y_true, y_proba=test.y_proba
        )


def read_probabilities(results_dir: Folder, record: Record) -> Probabilities:
    """Read what a run predicted for its test rows, to compute a new metric without training.

    Parameters
    ----------
    results_dir : str or path
        The folder that the record was read from.
    record : Record

    Returns
    -------
    Probabilities
        With the arrays `rows`, `y_true` and `y_proba`.

    Raises
    ------
    InputError
        If the file is missing or damaged. Published records and tuning trials have none.

    Examples
    --------
    The Brier score of each run in a folder:

    >>> from sklearn.metrics import brier_score_loss
    >>> def brier_scores(folder):
    ...     for record in read_records(folder)[0]:
    ...         test = read_probabilities(folder, record)
    ...         yield record.model, brier_score_loss(test.y_true, test.y_proba[:, 1])
    """
    path = probabilities_path(results_dir, record)
    if record.trial is not None:
        raise InputError(f"{record_path(results_dir, record)} is a tuning trial, with no test rows")
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            return Probabilities(arrays["rows"], arrays["y_true"], arrays["y_proba"])
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; run its command again with force=true") from None
    except (ValueError, KeyError, EOFError, OSError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged ({error}); run its command again") from None
