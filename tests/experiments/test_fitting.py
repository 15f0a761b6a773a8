import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from nsdt import RuleSet
from nsdt.datasets import planted
from nsdt.errors import InputError
from nsdt.records.store import (
    network_path,
    probabilities_path,
    read_probabilities,
    rules_path,
    write_record,
)
from tests.models.training.test_devices import old_nvidia_driver  # noqa: F401

RULE_MODEL = "dataset=planted model=gnsdt budget=smoke"


def test_the_saved_probabilities_are_the_models_and_give_the_recorded_scores(lab):
    lab.run(f"{RULE_MODEL} fold=2")
    [record] = lab.records()
    test, data = read_probabilities("out", record), planted.load()
    rules = RuleSet.load(rules_path("out", record))
    np.testing.assert_array_equal(test.y_true, data.y[test.rows])
    np.testing.assert_allclose(test.y_proba, rules.predict_proba(data.X.iloc[test.rows]))
    scores = record.metrics.test
    balanced = balanced_accuracy_score(test.y_true, test.y_proba.argmax(1))
    expected = roc_auc_score(test.y_true, test.y_proba[:, 1]), balanced
    assert (scores.auc, scores.balanced_accuracy) == pytest.approx(expected, abs=1e-12)
    assert record.best_epoch in [epoch["epoch"] for epoch in record.history]


class MakesAFileWhenUnpickled:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_damaged_probabilities_get_a_clear_error_and_are_written_again(lab):
    lab.run("")
    [record] = lab.records()
    path = probabilities_path("out", record)
    whole = path.read_bytes()
    for damaged in (b"", whole[:100], whole[:200] + bytes(50) + whole[250:]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"damaged .*run its command again"):
            read_probabilities("out", record)
    assert "1 run: 0 done" in lab.run("-m").out
    assert len(read_probabilities("out", record).rows) == record.data.n_test

    np.savez(path, rows=np.array([MakesAFileWhenUnpickled()]), y_true=[0], y_proba=[[1, 0]])
    with pytest.raises(InputError, match="damaged"):
        read_probabilities("out", record)
    assert not Path("unpickled").exists()

    path.unlink()
    with pytest.raises(InputError, match=r"does not exist.*force=true"):
        read_probabilities("out", record)


def test_a_run_whose_model_file_is_damaged_or_lost_is_trained_again(lab):
    lab.run(RULE_MODEL)
    [record] = lab.records()
    path = rules_path("out", record)
    whole = path.read_bytes()
    path.write_bytes(whole[:-50])
    assert "fitted in" in lab.run(RULE_MODEL).out
    assert path.read_bytes() == whole
    path.unlink()
    assert "fitted in" in lab.run(RULE_MODEL).out

    path.unlink()
    as_published = record.rules.model_copy(update={"file_required": False})
    write_record("out", record.model_copy(update={"rules": as_published}))
    assert "already finished" in lab.run(RULE_MODEL).out


def test_lightgbm_without_its_openmp_library_is_skipped_with_the_remedy(lab, monkeypatch):
    Path("broken").mkdir()
    Path("broken/lightgbm.py").write_text(
        "raise OSError('dlopen(/Users/a/site-packages/lightgbm/lib/lib_lightgbm.dylib, 0x0006): "
        "Library not loaded: @rpath/libomp.dylib\\n  Referenced from: lib_lightgbm.dylib')"
    )
    monkeypatch.syspath_prepend("broken")
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    outcome = lab.run("-m model=lightgbm,cut")
    assert outcome.status == 0
    assert "Library not loaded: @rpath/libomp.dylib" in outcome.out
    assert "brew install libomp" in outcome.out
    assert [record.model for record in lab.records()] == ["cut"]


@pytest.mark.usefixtures("old_nvidia_driver")
def test_a_card_that_cuda_cannot_start_does_not_fail_the_run(lab):
    outcome = lab.run(RULE_MODEL)
    assert outcome.status == 0, outcome.err
    assert len(lab.records()) == 1


def test_a_simplified_model_is_scored_and_compared_with_the_full_one(lab):
    assert lab.run(f"{RULE_MODEL} protocol=simplify protocol.sizes=[2] fold=1").status == 0
    full, small = lab.records()
    assert (full.variant, small.variant, small.overrides) == ("default", "simplified_2", {})
    assert full.rules.n_conditions > 2 >= small.rules.n_conditions
    X = planted.load().X.iloc[read_probabilities("out", small).rows]
    full_pred, small_pred = (RuleSet.load(rules_path("out", r)).predict(X) for r in (full, small))
    np.testing.assert_array_equal(small_pred, read_probabilities("out", small).y_proba.argmax(1))
    assert small.metrics.test.full_model_agreement == np.mean(full_pred == small_pred) < 1
    assert full.metrics.test.full_model_agreement is None


def test_a_network_is_saved_on_request_also_for_a_finished_run(lab):
    lab.run(RULE_MODEL)
    [record] = lab.records()
    assert not network_path("out", record).exists()
    assert "fitted in" in lab.run(f"{RULE_MODEL} save_network=true").out
    state = torch.load(network_path("out", record), weights_only=True)
    assert any(tensor.shape[-1:] == (record.settings["d_embedding"],) for tensor in state.values())
    lab.run("")
    for line in (RULE_MODEL, ""):  # the second model has no network
        assert "already finished" in lab.run(f"{line} save_network=true").out


def test_a_long_fit_prints_lines_in_a_pipe(lab):
    Path("hold").touch()
    often = "from nsdt.experiments import runner; runner.REPORT_SECONDS = 0.05"
    job = lab.start("model.fate=wait", before=often)
    lab.wait_for(lambda: job.output().count("model.fate=wait: still fitting after") > 1, job)


def test_a_ramp_fit_imports_nothing_while_it_is_timed_and_never_loads_torch(lab):
    watch = """
import atexit, sys, time, types
from nsdt.experiments import fitting
seen = []
fitting.time = types.SimpleNamespace(perf_counter=lambda: seen.append(set(sys.modules)) or 0)
atexit.register(lambda: print(sorted(seen[1] - seen[0]), "torch" in sys.modules))
"""
    job = lab.start("dataset=planted model=ramp_rules budget=smoke", before=watch)
    assert job.wait() == 0, job.output()
    assert job.output().endswith("[] False\n")
