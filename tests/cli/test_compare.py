import csv
import re

import pytest
from scipy import stats

from nsdt.reports.compare import Sweep
from nsdt.reports.plot import plot
from tests.reports.made_up import record, save


def compare(nsdt, folder, records, *options):
    outcome = nsdt("compare", save(folder, records), *options)
    assert outcome.status == 0
    lines = outcome.out.split("\n\n")[1].splitlines()
    header, *rows = (re.split(r"\s{2,}", line) for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_one_row_per_setting_sorted_by_validation_and_not_by_test(nsdt, tmp_path):
    records = [
        record(seed=seed, settings={"max_leaves": leaves}, val=val + seed / 50, accuracy=test)
        for leaves, val, test in [(16, 0.6, 0.9), (32, 0.7, 0.8)]
        for seed in (0, 1)
    ]
    best, worst = compare(nsdt, tmp_path, records)
    assert (best["Settings"], worst["Settings"]) == ("model.max_leaves=32", "model.max_leaves=16")
    assert (best["Seeds"], best["Fit seconds"]) == ("0,1", "2.5")
    assert best["Val balanced_accuracy"] == "0.710 ± 0.014"
    assert best["Test balanced_accuracy"] == "0.800 ± 0.000"


def test_other_data_or_another_split_is_another_row(nsdt, tmp_path):
    records = [record(val=0.7), record(val=0.6, data={"split_seed": 1})]
    records.append(record(model="knn", data={"fingerprint": "0123456789"}))
    assert [row["Settings"] for row in compare(nsdt, tmp_path, records)] == [
        "split_seed=0 (data ffffffff)",
        "split_seed=1 (data ffffffff)",
        "split_seed=0 (data 01234567)",
    ]


def test_what_a_variant_changes_is_not_listed_again(nsdt, tmp_path):
    records = [record(), record(variant="random_start", settings={"start": "random"})]
    assert [row["Settings"] for row in compare(nsdt, tmp_path, records)] == ["preset", "preset"]


def test_trials_have_no_test_score_and_resumed_fits_no_time(nsdt, tmp_path):
    trial = record(model="knn", variant="tune", val=0.9, resumed=True)
    first, second = compare(nsdt, tmp_path, [trial, record(overrides={"model.depth": 4})])
    assert (first["Test balanced_accuracy"], first["Fit seconds"]) == ("n/a", "n/a")
    assert second["Settings"] == "model.depth=4"


def test_a_damaged_record_is_named(nsdt, tmp_path):
    (save(tmp_path, [record()]) / "runs" / "broken.json").write_text("[]")
    assert "runs/broken.json is damaged" in nsdt("compare", tmp_path).err


def test_every_key_is_spelled_as_on_the_command_line(nsdt, tmp_path):
    records = [
        record(
            settings={"estimator": {"leaves": leaves}, "shuffle": True},
            overrides={"model.estimator.leaves": leaves, "model.shuffle": True},
            val=val,
        )
        for leaves, val in [(None, 0.7), (8, 0.6)]
    ]
    assert [row["Settings"] for row in compare(nsdt, tmp_path, records)] == [
        "model.estimator.leaves=null model.shuffle=true",
        "model.estimator.leaves=8 model.shuffle=true",
    ]


def test_folds_make_one_row_and_the_single_split_another(nsdt, tmp_path):
    records = [record(seed=k, fold=k, val=0.6) for k in range(3)] + [record()]
    rows = compare(nsdt, tmp_path, records)
    assert [(row["Seeds"], row["Folds"]) for row in rows] == [("0,1,2", "0,1,2"), ("0", "n/a")]


def on_folds(model, scores, **changes):
    return [
        record(model=model, seed=k, fold=k, accuracy=score, auc=score + 0.1, **changes)
        for k, score in enumerate(scores)
    ]


def test_the_baseline_is_its_best_setting_on_validation_rows_and_pairs_by_fold(nsdt, tmp_path):
    records = on_folds("mine", [0.62, 0.72, 0.82], val=0.9)
    records += on_folds("dtree", [0.6, 0.7, 0.8, 0.1], val=0.8)
    records += on_folds("dtree", [0.9], val=0.7, settings={"depth": 9})
    records += [record(model="knn", val=0.6)]  # on the single split
    mine, baseline, one_seed, unpaired = compare(nsdt, tmp_path, records, "--baseline", "dtree")
    assert (mine["Difference"], mine["Wins"], baseline["Wins"]) == ("+0.0200", "3 of 3", "baseline")
    assert 0.01 < float(mine["Low"]) < 0.02 < float(mine["High"]) < 0.03
    assert (one_seed["Difference"], one_seed["Low"]) == ("+0.3000", "n/a")
    assert unpaired["Difference"] == "n/a"


def test_another_metric_gets_the_corrected_interval_over_folds(nsdt, tmp_path):
    records = on_folds("mine", [0.72, 0.73, 0.76], val=0.1) + on_folds("dtree", [0.7] * 3)
    rows = compare(nsdt, tmp_path, records, "--baseline", "dtree", "--metric", "auc")
    (mine,) = [row for row in rows if row["Model"] == "mine"]
    differences = [0.02, 0.03, 0.06]
    radius = stats.t.ppf(0.975, 2) * (stats.tvar(differences) * (1 / 3 + 2000 / 7000)) ** 0.5
    assert float(mine["High"]) == pytest.approx(sum(differences) / 3 + radius, abs=1e-4)
    assert "Test balanced_accuracy" not in mine


def mixed_tasks(variant):
    """Model b leads on the table of classes and on the table of amounts."""
    tables = {
        "classes": ("binary", "balanced_accuracy"),
        "amounts": ("regression", "deviance_explained"),
    }
    return [
        record(
            dataset,
            model,
            variant,
            accuracy=score,
            data={"task": task},
            metrics={"val": {metric: score}, "test": {metric: score}},
        )
        for dataset, (task, metric) in tables.items()
        for model, score in [("a", 0.6), ("b", 0.7)]
    ]


@pytest.mark.parametrize("variant", ["default", "leaderboard"])
def test_each_dataset_is_judged_by_its_own_tasks_metric(nsdt, tmp_path, variant):
    rows = compare(nsdt, tmp_path, mixed_tasks(variant), "--baseline", "a")
    assert [(row["Model"], row["Difference"]) for row in rows] == [
        ("b", "+0.1000"),
        ("a", "n/a"),
    ] * 2
    best, _ = compare(nsdt, tmp_path, [], "--ranks", "--baseline", "a")
    assert (best["Model"], best["Wins"]) == ("b", "2 of 2")
    assert not any(name.startswith("Mean test") for name in best)


def test_ranks_name_a_dataset_without_the_metric(nsdt, tmp_path):
    save(tmp_path, mixed_tasks("default"))
    outcome = nsdt("compare", tmp_path, "--ranks", "--metric", "balanced_accuracy")
    assert "amounts, which has no test balanced_accuracy" in outcome.err


def test_ranks_keep_a_models_leaderboard_entries_apart(nsdt, tmp_path):
    records = [
        record(variant=variant, accuracy=score)
        for variant, score in [("leaderboard", 0.6), ("leaderboard_128_rules", 0.7)]
    ]
    rows = compare(nsdt, tmp_path, records, "--ranks")
    assert [row["Settings"] for row in rows] == ["leaderboard_128_rules", "leaderboard"]


def test_ranks_average_the_shared_seeds_first_and_name_what_is_left_out(nsdt, tmp_path):
    scores = {"one": {"a": 0.9, "b": 0.8, "c": 0.7}, "two": {"a": 0.6, "b": 0.7, "c": 0.6}}
    records = [
        record(dataset, model, accuracy=score, settings={"tuned": dataset})
        for dataset, by_model in scores.items()
        for model, score in by_model.items()
    ]
    records += [record("one", "a", seed=1, accuracy=0.1, settings={"tuned": "one"})]
    records += [record("one", "partial", accuracy=1.0)]
    rows = compare(nsdt, tmp_path, records, "--ranks", "--baseline", "c")
    assert [(row["Model"], row["Mean rank"], row["Wins"]) for row in rows] == [
        ("b", "1.50", "2 of 2"),
        ("a", "1.75", "1 of 2"),
        ("c", "2.75", "baseline"),
    ]
    assert "partial (cpu budget, preset), which ran on only 1 of 2" in (
        nsdt("compare", tmp_path, "--ranks").err
    )


def test_out_writes_the_format_that_its_suffix_names(nsdt, tmp_path):
    save(tmp_path, [record(model="my_model", accuracy=0.75)])
    texts = {}
    for suffix in ("tex", "csv", "md"):
        assert nsdt("compare", tmp_path, "--out", tmp_path / f"table.{suffix}").status == 0
        texts[suffix] = (tmp_path / f"table.{suffix}").read_text(encoding="utf-8")
    assert r"higgs & my\_model &" in texts["tex"]
    assert "| my_model |" in texts["md"]
    assert next(csv.DictReader(texts["csv"].splitlines()))["Test balanced_accuracy"] == "0.75"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--baseline", "knn"], "'knn' has a test score; choose from gnsdt"),
        (["--metric", "r2"], "metric 'r2'; choose from balanced_accuracy, auc"),
        (["--ranks"], "needs two models"),
        (["--metric", "noise_drop"], "needs runs with noise and without"),
        (["--verdicts"], "needs --baseline"),
        (["--plot", "size"], "--plot needs --out"),
        (["--plot", "model.dpeth", "--out", "p.png"], "no run has 'model.dpeth'.*n_conditions"),
        (["--out", "table.xlsx"], "must end in one of .md, .tex, .csv"),
    ],
)
def test_a_bad_option_names_the_way_out(nsdt, tmp_path, options, message):
    outcome = nsdt("compare", save(tmp_path, [record()]), *options)
    assert outcome.status == 1
    assert re.search(message, outcome.err)


def test_a_setting_that_mixes_source_code_is_named(nsdt, tmp_path):
    save(tmp_path, [record(seed=0, source_hash="a"), record(seed=1, source_hash="b")])
    assert "different source code" in nsdt("compare", tmp_path).err


def test_a_file_is_named_only_where_it_tells_rows_apart(nsdt, tmp_path):
    first = record("file", overrides={"dataset.path": "a.csv"}, val=0.6)
    assert compare(nsdt, tmp_path, [first])[0]["Settings"] == "preset"
    second = record("file", overrides={"dataset.path": "b.csv"}, data={"fingerprint": "b"})
    assert compare(nsdt, tmp_path, [second])[1]["Settings"] == "dataset.path=b.csv (data b)"


def sized(model, dataset, n_conditions, accuracy=0.7, validity=0.9, **changes):
    facts = {"n_rules": 3, "n_conditions": n_conditions, "numeric_validity": validity}
    rules = facts | {"categorical_validity": None}
    return record(dataset, model, accuracy=accuracy, rules=rules, **changes)


def test_fewer_conditions_are_better_and_need_no_folds_for_an_interval(nsdt, tmp_path):
    records = [sized("gnsdt", "a", 100, seed=seed) for seed in range(3)]
    records += [sized("mine", "a", n, seed=seed) for seed, n in enumerate((30, 40, 50))]
    mine, _ = compare(nsdt, tmp_path, records, "--baseline", "gnsdt", "--metric", "n_conditions")
    assert (mine["Model"], mine["n_conditions"], mine["Wins"]) == ("mine", "40.0 ± 10.0", "3 of 3")
    radius = stats.t.ppf(0.975, 2) * 10 / 3**0.5
    assert mine["High"] == f"−{60 - radius:.1f}"
    best, _ = compare(nsdt, tmp_path, [], "--ranks", "--metric", "n_conditions")
    assert best["Model"] == "mine"


def test_the_noise_drop_is_against_the_same_setting_without_noise(nsdt, tmp_path):
    records = [
        record(model=model, variant=variant, seed=seed, accuracy=score, settings={"depth": depth})
        for model, depth, scores in [
            ("a", 1, (0.8, 0.72)),
            ("a", 2, (0.5, 0.4)),
            ("b", 1, (0.8, 0.76)),
        ]
        for variant, score in zip(("default", "noise"), scores, strict=True)
        for seed in (0, 1)
    ]
    rows = compare(nsdt, tmp_path, records, "--metric", "noise_drop", "--baseline", "b")[:3]
    assert [row["noise_drop"][:5] for row in rows] == ["0.050", "0.100", "0.200"]
    assert (rows[1]["Difference"], rows[1]["Wins"]) == ("+0.0500", "0 of 2")
    assert 0 < float(rows[1]["Low"]) < 0.05


def test_a_variant_gets_a_verdict_on_each_metric_over_the_datasets(nsdt, tmp_path):
    gains = {"a": 0.02, "b": -0.01, "c": 0.05}
    records = [sized("gnsdt", name, 900) for name in gains]
    changed = {"overrides": {"model.start": "boosting"}, "settings": {"start": "b"}, "val": 0.9}
    records += [
        sized("gnsdt", name, 300 + i, 0.7 + gain, 0.5 + i / 100, **changed)
        for i, (name, gain) in enumerate(gains.items())
    ]
    metrics = ("balanced_accuracy", "auc", "valid_numeric", "n_conditions")
    options = ["--baseline", "gnsdt:preset", *(f"--metric={name}" for name in metrics)]
    rows = compare(nsdt, tmp_path, records, *options, "--verdicts")
    assert [row["Verdict"] for row in rows] == ["undecided", "tie", "worse", "better"]
    assert {(row["Settings"], row["Datasets"]) for row in rows} == {("model.start=boosting", "3")}
    radius = stats.t.ppf(0.975, 2) * stats.sem(list(gains.values()))
    assert float(rows[0]["High"]) == pytest.approx(0.02 + radius, abs=1e-4)
    assert (rows[0]["Mean"], rows[0]["Baseline"], rows[0]["Wins"]) == ("0.720", "0.700", "2 of 3")
    assert "Verdicts against gnsdt." in nsdt("compare", tmp_path, "--baseline", "gnsdt").out


def test_a_plot_has_the_means_against_a_setting_or_a_metric(nsdt, tmp_path):
    records = [
        sized("gnsdt", "a", 10 * leaves + seed, seed=seed, settings={"leaves": leaves})
        for leaves in (16, 2, 4)
        for seed in (0, 2)
    ]
    options = ["--metric", "n_conditions", "--plot", "model.leaves", "--out", tmp_path / "p.png"]
    assert nsdt("compare", save(tmp_path, records), *options).status == 0
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    (axes,) = plot(Sweep(records, ["n_conditions"]), "model.leaves").axes
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["2", "4", "16"]
    assert axes.containers[0].lines[0].get_xydata().tolist() == [[0, 21], [1, 41], [2, 161]]
    (axes,) = plot(Sweep(records), "n_conditions").axes
    points = sorted(each.lines[0].get_xydata().tolist() for each in axes.containers)
    assert points == [[[21, 0.7]], [[41, 0.7]], [[161, 0.7]]]


def test_one_of_several_metrics_that_no_run_has_is_left_out(nsdt, tmp_path):
    save(tmp_path, [record(), record(model="my_gnsdt")])
    options = ["--baseline", "gnsdt", "--verdicts", "--metric", "auc", "--metric"]
    outcome = nsdt("compare", tmp_path, *options, "valid_categorical")
    assert outcome.status == 0
    assert "left out: no run has the metric 'valid_categorical'" in outcome.err
    assert "auc" in outcome.out
    assert nsdt("compare", tmp_path, *options, "valid_categorial").status == 1
