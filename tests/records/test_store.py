import errno
import json
import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nsdt.records.record import FORMAT_VERSION, DataFacts, Hits, Record
from nsdt.records.store import read_record, read_records, rules_path, write_record

GOLDEN = Path(__file__).parents[1] / "golden/ea1474b/records/runs"


def make_record(**changes):
    counts = {name: 1 for name in DataFacts.model_fields if name.startswith(("n_", "split"))}
    fields = {
        "key": "abc",
        "dataset": "planted",
        "model": "dtree",
        "variant": "default",
        "budget": "cpu",
        "seed": 0,
        "data": {"fingerprint": "f", "partial": False, "generated": True, **counts},
        "settings": {"max_depth": 3},
        "overrides": {},
        "fit_seconds": 1.5,
        "metrics": {"val": {"balanced_accuracy": 0.1 + 0.2, "auc": 0.75}},
        "history": [],
        "environment": {
            "versions": {},
            "commit": None,
            "source_hash": "s",
            "hardware": "h",
            "threads": 1,
        },
        "finished_at": datetime(2025, 1, 1, tzinfo=UTC),
    }
    return Record.model_validate(fields | changes)


def test_a_record_reads_back_exactly_and_its_rule_set_is_no_record(tmp_path):
    record = make_record(model="my.model")
    path = write_record(tmp_path, record)
    rules_path(tmp_path, record).write_text("{}")
    assert rules_path(tmp_path, record).parent == path.parent
    assert read_records(tmp_path) == ([record], [])


def test_a_format_1_record_gets_its_seed_as_the_seed_of_its_noise(tmp_path):
    [golden] = GOLDEN.glob("planted/dtree/noise-*.json")
    stored = json.loads(golden.read_text()) | {"seed": 3}
    assert stored["format_version"] == 1
    (tmp_path / "old.json").write_text(json.dumps(stored))
    record = read_record(tmp_path / "old.json")
    assert (record.format_version, record.noise.seed, record.fold) == (3, 3, None)
    assert record.key == stored["key"]
    assert read_record(write_record(tmp_path, record)) == record


def test_a_copy_of_a_record_counts_once(tmp_path):
    shutil.copy(write_record(tmp_path, make_record()), tmp_path / "runs" / "copy.json")
    assert read_records(tmp_path) == ([make_record()], [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "damaged"),
        (b"\xff\xfe\xfa", "damaged"),
        (b"[1]", "damaged"),
        (b'{"format_version": 1}', "damaged"),
        (json.dumps({"format_version": FORMAT_VERSION + 1}).encode(), "newer"),
    ],
)
def test_a_bad_file_is_named_and_the_others_are_read(tmp_path, content, cause):
    write_record(tmp_path, make_record())
    (tmp_path / "runs" / "bad.json").write_bytes(content)
    records, [problem] = read_records(tmp_path)
    assert records == [make_record()]
    assert "bad.json" in problem
    assert cause in problem


def test_a_full_disk_keeps_the_record_that_was_there(tmp_path, monkeypatch):
    path = write_record(tmp_path, make_record())

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_record(tmp_path, make_record(fit_seconds=9.0))
    assert list(path.parent.iterdir()) == [path]
    assert read_records(tmp_path) == ([make_record()], [])


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), min_size=1))
def test_hits_unpack_to_the_correct_rows_of_each_class(rows):
    y, predicted = np.array(rows).T
    negative, positive = Hits.pack(y, predicted).unpack()
    assert negative.tolist() == (predicted[y == 0] == 0).tolist()
    assert positive.tolist() == (predicted[y == 1] == 1).tolist()
