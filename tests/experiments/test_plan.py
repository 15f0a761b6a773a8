import numpy as np
import pytest

from nsdt.datasets.dataset import Dataset
from nsdt.experiments.plan import plan_runs
from nsdt.records import migration
from nsdt.records.store import read_probabilities, record_path, write_record
from tests.experiments import own_code
from tests.experiments.conftest import planned


def test_swept_seeds_test_their_own_folds_and_start_over_at_five(lab):
    assert lab.run("-m seed=0,1,2,3,4,6 fold=seed").status == 0
    records = {record.seed: record for record in lab.records()}
    assert {seed: r.fold for seed, r in records.items()} == {0: 0, 1: 1, 2: 2, 3: 3, 4: 4, 6: 1}
    assert all(record.overrides == {} for record in records.values())
    rows = {seed: read_probabilities("out", r).rows.tolist() for seed, r in records.items()}
    assert rows.pop(6) == rows[1]
    tested = np.concatenate(list(rows.values()))
    assert len(tested) == len(set(tested)) == 270
    assert "2 done, 0 left" in lab.run("-m seed=2,3 fold=${seed}").out


def test_a_fold_is_another_run_than_the_single_split(lab):
    lab.run("")
    lab.run("fold=0")
    assert {r.fold: r.data.n_test for r in lab.records()} == {None: 60, 0: 55}


def test_a_dataset_with_a_given_test_set_has_no_folds(lab, monkeypatch):
    line = own_code.load()
    given = Dataset(line.X, line.y, is_test=np.arange(300) < 100)
    monkeypatch.setattr("own_code.load", lambda: given)
    lab.run("")
    assert "already finished" in lab.run("fold=3").out
    [record] = lab.records()
    assert (record.fold, record.data.n_test) == (None, 100)


def test_further_noise_patterns_share_the_fits_without_noise(lab):
    lab.run("protocol=noise seed=2 fold=seed")
    outcome = lab.run("experiment=noise_patterns noise_seed=2,7,12")
    assert "4 runs: 2 done, 2 left" in outcome.out
    assert {(record.seed, record.fold) for record in lab.records()} == {(2, 2)}
    noises = {record.noise.seed: record.noise for record in lab.records() if record.noise}
    assert sorted(noises) == [2, 7, 12]
    assert len({str(noise.features) for noise in noises.values()}) == 3

    lab.run("protocol=noise seed=7 only=noise results_dir=by_seed")
    assert [record.noise for record in lab.records("by_seed")] == [noises[7]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fold=5", "fold=5: give 0 to 4"),
        ("fold=seeds", "fold='seeds': give 0 to 4"),
        ("fold=true", "fold=True: give 0 to 4"),
        ("fold=seed seed=-1", "seed=-1"),
        ("seed=fold", "needs a fold"),
        ("seed=fold fold=seed", "needs a fold"),
        ("noise_seed=-1", "noise_seed=-1"),
    ],
)
def test_a_bad_fold_or_seed_is_refused(lab, line, message):
    outcome = lab.run(line)
    assert outcome.status == 1
    assert message in outcome.err
    assert lab.records() == []


def test_a_rules_file_enters_the_key_by_its_content(tmp_path):
    def run(name, text):
        (tmp_path / name).write_text(text)
        return planned(f"model.start='{tmp_path / name}'")["default"]

    first = run("mine.txt", "one")
    assert first.key == run("copy.txt", "one").key != run("mine.txt", "two").key
    assert first.overrides["model.start"].startswith("mine.txt#")


def test_a_finished_run_stays_finished_when_its_class_moves_or_gains_an_argument(lab, monkeypatch):
    line = "dataset=planted model=gnsdt budget=smoke"
    lab.run(line)
    [record] = lab.records()
    record_path("out", record).unlink()
    settings = record.settings | {"_target_": "nsdt.elsewhere.GNSDTClassifier"}
    moved = record.model_copy(update={"settings": settings, "key": "0" * 16, "rules": None})
    write_record("out", moved)
    assert "already finished" in lab.run(line).out

    monkeypatch.setitem(migration._LATER_ARGUMENTS, "novelty", 0)
    for value, key in [(0, "0" * 16), (1, None)]:
        job = planned("budget=smoke", "results_dir=out")["default"].job
        model = job.model | {"novelty": value}
        job = job.model_copy(update={"model": model, "preset": job.preset | {"model": model}})
        [run] = plan_runs(job)
        assert getattr(run.existing_record(), "key", None) == key
    assert lab.records()[0].settings["novelty"] == 0
