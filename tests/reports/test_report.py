import shutil
from dataclasses import replace

from nsdt.records.store import record_path, rules_path
from nsdt.reports.report import write_report
from nsdt.rules.conditions import BinTable
from nsdt.rules.rule import Rule
from nsdt.ruleset import RuleSet
from nsdt.table.objectives import Softmax, SquaredError
from tests.reports.made_up import lines, record, rule_set, save, sweep


def test_a_whole_sweep_fills_every_cell_and_renders_the_same_anywhere(tmp_path):
    records = sweep("higgs", data={"partial": True}) + sweep("insurance", validity=(0.9, 0.8))
    first = save(tmp_path / "first", records, rule_set("$\\frac{ <b>"))
    second = shutil.copytree(first, tmp_path / "elsewhere" / "second")
    report = write_report(first)
    text = report.path.read_text(encoding="utf-8")
    write_report(second)

    names = {path.name for path in (first / "tables").iterdir()}
    assert {f"table{n}.{kind}" for n in range(1, 10) for kind in ("md", "tex", "csv")} <= names
    for name in ["REPORT.md", *(f"tables/{name}" for name in names)]:
        assert (first / name).read_bytes() == (second / name).read_bytes()
    for figure in ("accuracy", "operator_curves"):
        assert f"(tables/{figure}.png)" in text
        assert 5_000 < (first / "tables" / f"{figure}.png").stat().st_size < 150_000
    assert " missing |" not in text
    assert "<b>" not in text
    assert "Runs: seeds 0, 1, 2; cpu budget" in text
    assert "Higgs is a sample of 10,000 rows." in text
    assert report.summary.startswith("Averaged over Higgs (sample) and Insurance, at a reduced")
    assert text.split("\n\n")[1:3] == [report.summary, "## Verdicts"]
    assert text.split("\n## ")[1].startswith("Verdicts\n\n**The paper's claims.**")
    assert "Mixed source" not in text


def test_table_1(render):
    assert lines(render([record(data={"partial": True})]), "table1")[1:] == [
        "Higgs (sample)|These runs|10,000|28|0|4.0|7,000|1,000|2,000",
        "Higgs (sample)|Paper|98,050|28|0|0.9|n/a|n/a|n/a",
        "Higgs (sample)|Difference|−88,050|0|0|+3.1|n/a|n/a|n/a",
    ]


def test_table_2_sets_other_models_apart(render):
    written = render(
        [
            *[record("credit", "gnsdt", seed=s, accuracy=a) for s, a in enumerate((0.78, 0.8))],
            record("credit", "dtree", accuracy=0.75),
            record("credit", "lightgbm", accuracy=0.9),
            record("toy", "dtree", accuracy=0.6, data={"generated": True}),
        ]
    )
    assert lines(written, "table2") == [
        "Dataset|Source|DTree|G-NSDT",
        "Credit|These runs|0.750 (n=1)|*0.790 ± 0.014*",
        "Credit|Paper|0.755|0.781",
        "Credit|Difference|−0.005|+0.009",
        "toy (generated)|These runs|0.600 (n=1)|missing",
    ]
    assert "Missing altogether: KNN, RForest" in written.tables["table2"].caption
    assert lines(written, "table2b")[1] == "Credit|These runs|0.790 ± 0.014|0.900 (n=1)"


def test_table_3(render):
    ablated = record(variant="no_regularizers", accuracy=0.72, validity=(0.1, 0.0))
    records = [record(), ablated, record(variant="without_ranking"), record("credit")]
    rows = lines(render(records), "table3")
    assert rows[1:4] == [
        "Higgs|Tree start|0.700|90.0|n/a|0.725|−0.025",
        "Higgs|Tree start, no regularizers|*0.720*|10.0|0.0|0.711|+0.009",
        "Higgs|Random start|missing|missing|missing|0.725|missing",
    ]
    assert "Higgs|Tree start, no ranking|0.700|90.0|n/a|n/a|n/a" in rows
    assert len(rows) == 1 + (5 + 7) + 5


def test_tables_4_and_5(render):
    scores = {"knn": (0.6, 0.54), "gnsdt": (0.8, 0.76), "ebm": (0.8, 0.8)}
    written = render(
        [
            record(dataset, model, variant, accuracy=accuracy)
            for dataset in ("higgs", "credit")
            for model, pair in scores.items()
            for variant, accuracy in zip(("default", "noise"), pair, strict=True)
        ]
    )
    assert lines(written, "table4")[1:] == [
        "Higgs|KNN|0.600|0.540|10.00|0.582|0.536|7.90|+2.10",
        "Higgs|DTree|missing|missing|missing|0.684|0.650|4.97|missing",
        "Higgs|RForest|missing|missing|missing|0.705|0.661|6.24|missing",
        "Higgs|G-NSDT|0.800|0.760|*5.00*|0.725|0.694|4.28|+0.72",
        "Higgs|EBM (not in the paper)|0.800|0.800|0.00|n/a|n/a|n/a|n/a",
    ]
    assert written.tables["table5"].rows == []
    assert lines(written, "table5b")[1] == "Credit|KNN|0.600|0.540|10.00"
    assert lines(written, "table5c")[1:3] == [
        "Higgs|Spearman|2|1|0.300|0.200",
        "Higgs|phi-k|1|1|0.500|0.250",
    ]
    assert lines(written, "table5d")[1] == "Higgs|0|age|Spearman|−0.400|−0.100"


def test_tables_6_to_9(render):
    written = render([record("census", validity=(0.9, 0.8))])
    assert lines(written, "table6")[1:] == [
        "Census|age ≤ 50|4|7|0.900|0.700|0.550|0.300|0.200|yes",
        "The paper's example|n/a|n/a|n/a|0.908|0.808|0.486|0.331|0.210|n/a",
    ]
    assert lines(written, "table7")[1].endswith("|6|7|0.250|0.350|0.520|0.400|n/a|no")
    assert lines(written, "table8")[1:] == [
        "Census|These runs|90.0|80.0|0.700|0.670|88.0",
        "Census|Paper|90.3|99.5|n/a|n/a|n/a",
        "Census|Difference|−0.3|−19.5|n/a|n/a|n/a",
    ]
    negative, positive, _ = rule_set().rules
    assert lines(written, "table9")[1:] == [
        f"Census|+0.750|12.5|60.0|{positive.conditions[0].reading}",
        f"Census|−0.500|25.0|10.0|{' and '.join(c.reading for c in negative.conditions)}",
    ]
    assert lines(written, "table9d")[1:] == [
        f"Census|{weight}|{c.reading}|{c.softness}"
        for weight, rule in [("+0.750", positive), ("−0.500", negative)]
        for c in rule.conditions
    ]


def test_damaged_files_are_named_and_their_cells_missing(render, tmp_path):
    folder, gnsdt, knn = tmp_path / "mine", record(), record(model="knn")
    bad_hits = record(model="snn", test_hits={"n_negative": 1, "n_positive": 1, "bits": "AAAA"})
    save(folder, [gnsdt, knn, bad_hits])
    damaged = [record_path(folder, knn), rules_path(folder, gnsdt)]
    for path in damaged:
        path.write_text("{")
    written = render([])
    text = written.path.read_text(encoding="utf-8")
    for path in [*damaged, record_path(folder, bad_hits)]:
        assert f"- {path.relative_to(folder)} is damaged" in text
    assert lines(written, "table2")[0] == "Dataset|Source|G-NSDT"
    assert lines(written, "table9")[1] == "Higgs|missing|missing|missing|missing"


def test_published_figures_appear_only_beside_the_same_data(render, tmp_path):
    theirs = [record(seed=seed, accuracy=0.72, budget="paper") for seed in (0, 1)]
    theirs += [
        record(model="knn"),
        record("credit", data={"fingerprint": "other"}),
        record("census", fold=0, budget="paper"),
    ]
    published = save(tmp_path / "published", theirs)
    written = render([record(), record("credit"), record("census")])
    rows = lines(written, "table2")
    assert rows[:2] == ["Dataset|Source|G-NSDT", "Higgs|These runs|0.700"]
    assert [row for row in rows if "Published" in row] == ["Higgs|Published|0.720 ± 0.000"]
    assert "same data: seeds 0, 1; paper budget" in written.tables["table2"].caption
    assert "Published" not in write_report(published).path.read_text(encoding="utf-8")


def test_a_figure_that_no_run_fills_any_more_is_deleted(tmp_path):
    folder = save(tmp_path / "mine", [record(model="knn", variant="noise")])
    (folder / "tables").mkdir()
    (folder / "tables" / "operator_curves.png").touch()
    write_report(folder)
    assert list((folder / "tables").glob("*.png")) == []


def test_an_always_true_node_is_not_the_example_and_an_or_is_bracketed(render, tmp_path):
    rules = rule_set()
    age = rules.columns[0]
    always = BinTable(age, "gt", (0.9,) * 7, 0.9, node=5)
    ends = BinTable(age, "le", (0.9, 0.1, 0.1, 0.1, 0.1, 0.1, 0.6), 0.1, node=6)
    rules = replace(rules, rules=(Rule(1.0, (always, ends)), *rules.rules))
    render([record()], rules)
    assert "always" not in (tmp_path / "mine/tables/table7.csv").read_text()
    assert (
        f"{always.reading} and ({ends.reading})"
        in (tmp_path / "mine/tables/table9.csv").read_text()
    )
    assert "Higgs,4,7,16.666667,0," in (tmp_path / "mine/tables/table9b.csv").read_text()


def test_the_auc_table(render):
    records = [record(seed=seed, auc=auc) for seed, auc in enumerate((0.8, 0.82))]
    records += [record(model="lightgbm", seed=seed, auc=0.85) for seed in (0, 1)]
    assert lines(render(records), "table2e") == [
        "Model|Higgs",
        "G-NSDT|0.810 ± 0.014",
        "LightGBM|*0.850 ± 0.000*",
    ]


def test_table_3_has_the_set_variants_where_they_ran(render):
    records = [record("insurance"), record("insurance", variant="no_set_shift", accuracy=0.69)]
    records += [record("insurance", "nsdt", accuracy=0.65), record(), record(model="nsdt")]
    records.append(record("insurance", "nsdt", "set_per_branch", accuracy=0.68))
    records.append(record("insurance", "nsdt", "paper_to_the_letter", accuracy=0.6))
    rows = lines(render(records), "table3")
    assert len(rows) == 1 + 5 + (5 + 4)
    assert rows[-4:] == [
        "Insurance|Tree start, no set shift|0.690|90.0|n/a|n/a|n/a",
        "Insurance|NSDT, one set per split|0.650|90.0|n/a|0.851|−0.201",
        "Insurance|NSDT, one set per branch|0.680|90.0|n/a|n/a|n/a",
        "Insurance|NSDT, our literal reading|0.600|90.0|n/a|0.851|−0.251",
    ]


def test_table_3_is_empty_without_an_ablation(render):
    assert render([record(), record(model="nsdt")]).tables["table3"].rows == []


def test_a_drop_is_the_mean_over_patterns_each_against_its_own_fold(render):
    records = [record(seed=k, fold=k, accuracy=before) for k, before in enumerate((0.5, 0.8))]
    for pattern, after in {0: 0.45, 1: 0.72, 5: 0.35}.items():
        k = pattern % 5
        records.append(record("higgs", "gnsdt", "noise", k, after, fold=k, pattern=pattern))
    written = render([*records, record("census")])
    assert lines(written, "table4")[4].startswith(
        "Higgs|G-NSDT|0.650 ± 0.212|0.507 ± 0.191|16.67 ±"
    )
    caption = written.tables["table4"].caption
    assert "Noise patterns: 3." in caption
    assert "seeds 0, 1, each testing its own fold (one split for Census)" in caption
    assert "They test 2 of the 5 folds." in written.path.read_text(encoding="utf-8")
    assert [cell.value for cell in written.tables["table5d"].column(1)[::3]] == [0, 1, 5]


def test_table_9_shows_the_simplified_model_with_its_score_and_agreement(render, tmp_path):
    small = [record(variant="simplified_72", seed=s, accuracy=0.68 + s / 100) for s in (0, 1)]
    save(tmp_path / "mine", small, rule_set("income"))
    written = render([record(seed=0), record(seed=1)])
    assert "simplified to 72 conditions" in written.tables["table9"].title
    assert lines(written, "table9")[1].startswith("Higgs|0.680|95.0|+0.750|12.5|60.0|60 < income")
    assert "age ≤ 50" in lines(written, "table6")[1]
    assert lines(written, "table9c")[1].endswith("|0.685 ± 0.007|0.015 ± 0.007|95.5 ± 0.7")


def test_a_cell_that_mixes_source_code_is_named(render):
    records = [record(seed=seed, source_hash=code) for seed, code in enumerate("aab")]
    written = render([*records, record(model="knn", source_hash="c")])
    (notice,) = written.mixed_source
    assert notice.startswith("gnsdt (default) on higgs")
    assert "(2 of a, 1 of b)" in notice
    text = written.path.read_text(encoding="utf-8")
    assert text.endswith(f"## Mixed source code\n\n- {notice}\n")


def test_a_variant_of_gnsdt_appears_under_its_own_name(render):
    records = [
        record("credit", model, variant, seed, accuracy + seed / 1000)
        for model, accuracy in [("gnsdt", 0.7), ("my_gnsdt", 0.8)]
        for variant in ("default", "no_regularizers", "noise", "simplified_72")
        for seed in (0, 1)
    ]
    written = render(records)
    for name in ("2b", "2e", "3", "5b", "6", "7", "8b", "9", "9b", "9c", "9d"):
        assert "my_gnsdt" in "".join(lines(written, f"table{name}")), name
    assert lines(written, "table3")[-1].startswith(
        "Credit|my_gnsdt: Default, no regularizers|*0.80"
    )
    assert lines(written, "table3")[-1].endswith("|n/a|n/a")
    assert lines(written, "claims")[-1] == "my_gnsdt beats G-NSDT (not in the paper)|holds"


def test_rules_of_many_classes_and_of_amounts(tmp_path):
    binary = rule_set()
    young, old, _ = (replace(rule, positive_rate=None) for rule in binary.rules)
    by_class = (
        replace(young, weight=(-1, 0.25, 0.75), mean_target=(0.1, 0.2, 0.7)),
        replace(old, weight=(0.5, -0.5, 0), mean_target=(0.6, 0.1, 0.3)),
    )
    classes = RuleSet(
        binary.columns, "y", (0, 1, 2), (0, 0, 0), by_class, {"class_names": [*"abc"]}, Softmax(3)
    )
    by_sign = (replace(young, mean_target=12.5), replace(old, mean_target=30))
    amounts = RuleSet(binary.columns, "y", (), 0.0, by_sign, objective=SquaredError())
    for task, rules, metric in [
        ("multiclass", classes, "balanced_accuracy"),
        ("regression", amounts, "deviance_explained"),
    ]:
        common = {"data": {"task": task, "n_positive": None}, "test_hits": None}
        common |= {"overrides": {"dataset.task": task}}
        records = [
            record(
                task, model, variant, k, fold=k, metrics={"val": {}, "test": {metric: x}}, **common
            )
            for model, variant, score in [
                ("gnsdt", "default", 0.8),
                ("gnsdt", "noise", 0.6),
                ("nsdt", "default", 0.5),
            ]
            for k, x in enumerate([score] * 2)
        ]
        save(tmp_path, records, rules)
    written = write_report(tmp_path)
    assert [row.rpartition("|")[0] for row in lines(written, "table9")] == [
        "Dataset|Class|Weight|Covers %|Positive %|Mean target",
        "multiclass|a|+0.500|12.5|60.0|n/a",
        "multiclass|b|n/a|n/a|n/a|n/a",
        "multiclass|c|+0.750|25.0|70.0|n/a",
        "regression|n/a|+0.750|12.5|n/a|30.000",
        "regression|n/a|−0.500|25.0|n/a|12.500",
    ]
    assert lines(written, "table2")[2] == "regression|These runs|0.500 ± 0.000|*0.800 ± 0.000*"
    assert "For regression, an amount, read deviance explained" in written.tables["table2"].caption
    assert lines(written, "table5b")[-1].endswith("|25.00 ± 0.00")
    assert lines(written, "claims")[2] == "G-NSDT beats NSDT|holds|holds|holds"
