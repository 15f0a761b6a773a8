"""The table that `nsdt predict` writes, as CSV or Parquet."""

import csv
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from nsdt.atomic import atomic_path
from nsdt.errors import InputError, quote_all
from nsdt.explain.reasons import reasons
from nsdt.explain.scores import predicted_classes
from nsdt.files.scoring import Chunk
from nsdt.files.text import as_text
from nsdt.rules.model import RuleModel
from nsdt.workflow.scoring import FileWarnings


@dataclass
class Written:
    n_rows: int = 0
    n_unseen: int = 0  # rows with a value that the model never saw
    label_counts: Counter[Any] = field(default_factory=Counter)  # if the model has classes
    total: float = 0.0  # of the predictions, if they are amounts
    warnings: list[str] = field(default_factory=list)


def write_predictions(
    path: Path,
    rules: RuleModel,
    chunks: Iterable[Chunk],
    *,
    threshold: float,
    n_reasons: int,
    toward: str | None = None,
) -> Written:
    """Score and write one chunk at a time, in the format that the suffix names."""
    write = {".csv": _write_csv, ".parquet": _write_parquet}.get(path.suffix.lower())
    if write is None:
        raise InputError(f"--out must end in .csv or .parquet, and {path.name!r} does not")
    written, warnings = Written(), FileWarnings(rules)

    def scored(chunk: Chunk) -> pd.DataFrame:
        frame = _prediction_frame(rules, chunk, threshold, n_reasons, toward)
        written.n_rows += len(frame)
        written.n_unseen += int(frame["unseen"].count())
        if rules.labels:
            written.label_counts.update(frame["prediction"].value_counts().to_dict())
        else:
            written.total += float(frame["prediction"].sum())
        return frame

    frames = map(scored, warnings.watch(chunks))
    first = next(frames)
    with atomic_path(path) as scratch:
        write(scratch, first, chain([first], frames))
    written.warnings = warnings.messages()
    if n_reasons and not rules.rules:
        written.warnings.append(
            "--reasons adds no columns: the model has no rules, so every row gets the same score"
        )
    return written


def _prediction_frame(
    rules: RuleModel, chunk: Chunk, threshold: float, n_reasons: int, toward: str | None
) -> pd.DataFrame:
    """Return the kept columns, `prediction`, `p_<label>` for each label, reasons and `unseen`."""
    if rules.labels:
        probabilities = rules.predict_proba(chunk.reading)
        scored = pd.DataFrame(probabilities, columns=[f"p_{label}" for label in rules.labels])
        predicted = predicted_classes(probabilities, threshold)
        scored.insert(0, "prediction", np.array(rules.labels).take(predicted))
    else:
        scored = pd.DataFrame({"prediction": rules.predict(chunk.reading)})
    parts = [chunk.kept, scored]
    if n_reasons:
        parts.append(reasons(rules, chunk.reading, n_reasons, toward, cells=chunk.X))
    parts.append(rules.unseen(chunk.reading).to_frame())
    frame = pd.concat([part.reset_index(drop=True) for part in parts], axis="columns")
    if repeated := [name for name, count in Counter(frame.columns).items() if count > 1]:
        raise InputError(
            f"the output would have {quote_all(repeated)} twice; rename it, or do not --keep it"
        )
    return frame


def _write_csv(path: Path, first: pd.DataFrame, frames: Iterable[pd.DataFrame]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text, first.columns))
        for frame in frames:
            writer.writerows(zip(*(_csv_cells(cells) for _, cells in frame.items()), strict=True))


def _csv_cells(cells: pd.Series) -> list[object]:
    if cells.dtype == pd.ArrowDtype(pa.uuid()):  # pandas would give their bytes
        return list(pa.array(cells.array).to_pylist())
    values = cells.astype(object).where(cells.notna(), None).tolist()
    if cells.dtype.kind in "biuf":
        return list(values)
    return [None if value is None else as_text(str(value)) for value in values]


def _write_parquet(path: Path, first: pd.DataFrame, frames: Iterable[pd.DataFrame]) -> None:
    schema = pa.Schema.from_pandas(first, preserve_index=False).remove_metadata()
    with parquet.ParquetWriter(path, schema) as writer:
        for frame in frames:
            writer.write_table(pa.Table.from_pandas(frame, schema, preserve_index=False))
