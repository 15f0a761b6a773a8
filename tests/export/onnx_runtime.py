"""Running a model's graph on a frame in ONNX Runtime."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd

from tests.export.databases import assert_same_predictions


def session_for(rules):
    with tempfile.TemporaryDirectory() as folder:
        rules.to_onnx(path := Path(folder, "model.onnx"))
        onnx.checker.check_model(path, full_check=True)
        return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])


def as_input(cells, column):
    """Convert cells as the export tells a caller to, without any of the model's own reading."""
    if column.type == "categorical":
        return np.array(["" if pd.isna(cell) else str(cell) for cell in cells], dtype=object)
    if column.is_date:
        epoch = pd.Timestamp("1970-01-01", tz="UTC").as_unit("s")  # nanoseconds end in 2262
        cells = (pd.to_datetime(cells, utc=True) - epoch).dt.total_seconds()
    return cells.to_numpy(float, na_value=np.nan)


def in_onnx(rules, frame):
    session, columns = session_for(rules), {column.name: column for column in rules.columns}
    inputs = {
        one.name: as_input(frame[one.name], columns[one.name]) for one in session.get_inputs()
    }
    prediction, *probabilities = session.run(None, inputs)
    assert prediction.shape == (len(frame),)
    result = pd.DataFrame({"prediction": prediction})
    if rules.labels:
        result[[f"p_{label}" for label in rules.labels]] = probabilities[0]
    return result


def assert_agrees(rules, frame):
    assert_same_predictions(in_onnx(rules, frame), rules, frame)
