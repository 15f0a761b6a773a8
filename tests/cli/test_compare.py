import re

from tests.reports.made_up import record, save


def compare(nsdt, folder, records):
    outcome = nsdt("compare", save(folder, records))
    assert outcome.status == 0
    header, *rows = (re.split(r"\s{2,}", line) for line in outcome.out.splitlines()[2:])
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_one_row_per_setting_sorted_by_validation_and_not_by_test(nsdt, tmp_path):
    records = [
        record(seed=seed, settings={"max_leaves": leaves}, val=val + seed / 50, accuracy=test)
        for leaves, val, test in [(16, 0.6, 0.9), (32, 0.7, 0.8)]
        for seed in (0, 1)
    ]
    best, worst = compare(nsdt, tmp_path, records)
    assert (best["Settings"], worst["Settings"]) == ("max_leaves=32", "max_leaves=16")
    assert (best["Seeds"], best["Fit seconds"]) == ("0,1", "2.5")
    assert (best["Val accuracy"], best["Test accuracy"]) == ("0.710 ± 0.014", "0.800 ± 0.000")


def test_other_data_or_another_split_is_another_row(nsdt, tmp_path):
    records = [record(val=0.7), record(val=0.6, data={"split_seed": 1})]
    records.append(record(model="knn", data={"fingerprint": "0123456789"}))
    assert [row["Settings"] for row in compare(nsdt, tmp_path, records)] == [
        "split_seed=0 data=ffffffff",
        "split_seed=1 data=ffffffff",
        "data=01234567 split_seed=0",
    ]


def test_what_a_variant_changes_is_not_listed_again(nsdt, tmp_path):
    records = [record(), record(variant="random_start", settings={"start": "random"})]
    assert [row["Settings"] for row in compare(nsdt, tmp_path, records)] == ["preset", "preset"]


def test_trials_have_no_test_score_and_resumed_fits_no_time(nsdt, tmp_path):
    trial = record(model="knn", variant="tune", val=0.9, resumed=True)
    first, second = compare(nsdt, tmp_path, [trial, record(overrides={"model.depth": 4})])
    assert (first["Test accuracy"], first["Fit seconds"]) == ("n/a", "n/a")
    assert second["Settings"] == "model.depth=4"


def test_a_damaged_record_is_named(nsdt, tmp_path):
    (save(tmp_path, [record()]) / "runs" / "broken.json").write_text("[]")
    assert "runs/broken.json is damaged" in nsdt("compare", tmp_path).err
