import pytest

from nsdt import load_runs
from tests.reports.made_up import record, save


def test_each_fit_is_a_row_with_its_settings_and_measures(tmp_path):
    records = [
        record(accuracy=0.8, fold=0, validity=(0.9, 0.5)),
        record(variant="noise", accuracy=0.6, fold=0),
        record(model="knn", variant="tune", settings={"estimator": {"k": 3}}, resumed=True),
    ]
    (save(tmp_path, records) / "runs" / "broken.json").write_text("[]")
    with pytest.warns(UserWarning, match="broken.json is damaged"):
        runs = load_runs(str(tmp_path))
    assert runs["key"].tolist() == [each.key for each in records]
    clean, noisy, trial = (row.dropna().to_dict() for _, row in runs.iterrows())
    expected = {"test_balanced_accuracy": 0.8, "val_auc": 0.8, "valid_categorical": 0.5}
    expected |= {"n_conditions": 6, "fit_seconds": 2, "fold": 0, "model.depth": 4}
    assert expected.items() <= clean.items()
    assert (noisy["noise_drop"], noisy["protocol.cell_share"]) == (pytest.approx(0.25), 0.5)
    assert trial["model.estimator.k"] == 3
    assert not {"noise_drop", "test_auc", "fit_seconds", "fold", "n_rules"} & trial.keys()
