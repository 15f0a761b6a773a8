import shutil

import matplotlib.style
import pytest

from nsdt.errors import InputError
from nsdt.records.record import Failure
from nsdt.reports.document import STYLE
from nsdt.reports.leaderboard import critical_difference, load_board
from nsdt.reports.report import write_report
from tests.reports.made_up import lines, record, save

# Each task's metric orders the models, and the other metrics reverse that order.
METRICS = {"binary": "auc", "multiclass": "accuracy", "regression": "r2"}


def run(table, model, seed, score, task="binary", variant="leaderboard", **changes):
    scores = dict.fromkeys(["balanced_accuracy", *METRICS.values()], 1 - score)
    scores[METRICS[task]] = score
    data = {"task": task, "source": "OpenML 1"} | changes.pop("data", {})
    metrics = {"val": scores, "test": scores}
    return record(table, model, variant, seed, fold=seed, data=data, metrics=metrics, **changes)


def suite(scores, task="binary", **changes):
    """`scores` holds each model's mean on each table. The folds lie 0.01 to either side."""
    return [
        run(f"{task}{table}", model, seed, score + (seed - 1) / 100, task, size=100, **changes)
        for model, by_table in scores.items()
        for table, score in enumerate(by_table)
        for seed in range(3)
    ]


def fail(folder, table, model, seed):
    failure = Failure(
        **{"dataset": table, "source": "OpenML 1", "model": model, "variant": "leaderboard"},
        **{"budget": "cpu", "seed": seed, "overrides": {}, "message": "MemoryError: <b>"},
    )
    (folder / "logs/failed").mkdir(parents=True, exist_ok=True)
    (folder / f"logs/failed/{table}{model}{seed}.json").write_text(failure.model_dump_json())


@pytest.mark.parametrize("task", METRICS)
def test_ranks_and_wins_follow_the_tasks_metric(render, task):
    scores = {"gnsdt": [0.9, 0.8, 0.6], "lightgbm": [0.8, 0.8, 0.7], "dtree": [0.5, 0.5, 0.5]}
    assert lines(render(suite(scores, task)), f"ranks_{task}")[1:] == [
        "G-NSDT|1.50|1.00|2.74|1|0.767|100|3.0",  # 1.5 + 4.303 × 0.5 / √3
        "LightGBM|1.50|1.00|2.74|n/a|0.767|100|3.0",
        "DTree|3.00|3.00|3.00|0|0.500|100|3.0",
    ]


def test_folds_are_averaged_before_ranking(render):
    records = [run("t", "gnsdt", seed, score) for seed, score in enumerate([0.71, 0.71, 0.5])]
    records += [run("t", "dtree", seed, 0.7) for seed in range(3)]
    assert lines(render(records), "ranks_binary")[1].startswith("DTree|1.00")


def test_a_failed_fit_is_last_and_leaves_no_mean_and_no_verdict(render, tmp_path):
    records = suite({"gnsdt": [0.9, 0.9], "dtree": [0.5, 0.5]})
    del records[4]
    fail(tmp_path / "mine", "binary1", "gnsdt", 1)
    fail(tmp_path / "mine", "binary0", "dtree", 0)  # since then it has run
    fail(tmp_path / "mine", "hopeless", "dtree", 0)
    written = render(records)
    assert lines(written, "ranks_binary")[2] == "G-NSDT|1.50|1.00|2.00|failed|100|3.0|1"
    assert lines(written, "scores_binary")[2] == "binary1|7,000|0.500|failed"
    assert lines(written, "failures")[1:] == ["binary1|G-NSDT|1|MemoryError: <b>"]
    assert lines(written, "claims")[1].endswith("|failed|failed")
    assert written.left_out[0] == "hopeless, on which every fit failed"
    assert "failed" in (tmp_path / "mine/tables/scores_binary.csv").read_text(encoding="utf-8")
    assert "<b>" not in written.path.read_text(encoding="utf-8")


def test_an_unfinished_table_is_left_out_by_name(render):
    records = suite({"gnsdt": [0.9, 0.9], "dtree": [0.5, 0.5]})
    with pytest.raises(InputError, match="binary0, on which DTree has not run with seed 2"):
        render(records[:3] + records[6:8])
    written = render(records[:-1])
    assert written.left_out[0] == "binary1, on which DTree has not run with seed 2"
    assert len(written.tables["scores_binary"].rows) == 1


def test_tables_of_one_loader_are_told_apart_by_their_source(render):
    records = [
        run("openml", model, 0, 0.7, data={"source": f"OpenML {n}", "fingerprint": str(n)})
        for model in ("dtree", "gnsdt")
        for n in (3, 31)
    ]
    names = render(records).tables["scores_binary"].column(0)
    assert names == ["OpenML 3", "OpenML 31"]


def test_the_claims_are_judged_over_the_tables(render):
    scores = {"gnsdt": [0.8, 0.8, 0.8], "dtree": [0.7, 0.71, 0.72]}
    scores |= {"ft_transformer": [0.85, 0.86, 0.87], "lightgbm": [0.7, 0.8, 0.9]}
    written = render(suite(scores))
    assert written.tables["claims"].column(-1) == ["holds", "does not hold", "undecided"]
    assert "|3|+0.0900|0.0652|0.1148|" in lines(written, "claims")[1]


def test_one_table_is_not_plural(render):
    text = render(suite({"gnsdt": [0.9]})).path.read_text(encoding="utf-8")
    assert "1 model on 1 table." in text
    assert " 1 tables" not in text


def test_the_diagram_names_pairs_that_share_no_bar_and_do_not_differ(render):
    # The first two differ on every table, and the last in rank wins by far or loses narrowly.
    scores = {"lightgbm": [0.71] * 12, "gnsdt": [0.7] * 12, "dtree": [0.9] * 3 + [0.69] * 9}
    text = render(suite(scores)).path.read_text(encoding="utf-8")
    assert "share no bar, but do not differ either: LightGBM and DTree. " in text


def test_the_diagrams_labels_lie_inside_it(tmp_path):
    records = suite({"dtree": [0.5] * 3, "gnsdt": [0.6] * 3, "ramp_rules": [0.7] * 3})
    records += suite({"ramp_rules": [0.8] * 3}, variant="leaderboard_128_rules")
    with matplotlib.style.context(["default", STYLE]):
        figure = critical_difference(load_board(tmp_path, records, None)[0])
        figure.draw_without_rendering()
    for axes in figure.axes:
        assert axes.xaxis.label.get_window_extent().x1 <= figure.bbox.x1


def test_a_whole_report_is_labelled_and_renders_the_same_anywhere(tmp_path):
    data = {"source": "local copy of OpenML 1", "max_train_rows": 7000}
    rising = [0.6 + table / 100 for table in range(11)]
    scores = {"dtree": [0.5] * 11, "gnsdt": rising, "ramp_rules": rising[::-1]}
    records = suite(scores, data=data)
    records += suite({model: row[:2] for model, row in scores.items()}, "regression")
    first = save(tmp_path / "first", records)
    second = shutil.copytree(first, tmp_path / "second")
    written = write_report(first)
    write_report(second)
    text = written.path.read_text(encoding="utf-8")
    assert text == (second / "REPORT.md").read_text(encoding="utf-8")
    for figure in ("diagram", "diagram_binary", "cost_binary", "cost_regression"):
        assert f"(tables/{figure}.png)" in text
        assert (first / "tables" / f"{figure}.png").stat().st_size > 5_000
    assert text.count("too small to test") == 1
    assert "binary0 (local copy)" in text
    assert "Ramp rules †" in written.tables["ranks"].column(0)
    for words in ("untuned", "11 of these tables to 7,000", "Local copies", "were designed on"):
        assert words in written.tables["ranks"].caption
