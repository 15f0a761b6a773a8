from nsdt.reports.report import write_report
from tests.reports.made_up import lines, record, save

RAMP = {"n_rules": 20, "n_conditions": 50, "numeric_validity": None, "categorical_validity": None}


def tree(leaves, accuracy, val, variant=None, **settings):
    settings["estimator"] = {"max_leaf_nodes": leaves}
    variant = variant or f"size_{leaves}"
    return record(
        "higgs", "dtree", variant, 0, accuracy, val=val, n_splits=leaves - 1, settings=settings
    )


def test_a_tree_is_chosen_on_validation_rows_up_to_as_many_conditions(tmp_path):
    records = [
        record("higgs", "ramp_rules", accuracy=0.72, rules=RAMP),
        tree(385, 0.75, val=0.9, variant="default"),  # larger than it needs to be
        tree(17, 0.69, val=0.6),  # the best on the test rows
        tree(65, 0.68, val=0.7),
        tree(33, 0.80, val=0.8, depth=9),  # differs in more than its size
    ]
    report = write_report(save(tmp_path, records))
    matched, listed = lines(report, "table2c")[1:], lines(report, "table2d")[1:]
    assert matched == ["Higgs|50|0.720|64|0.680|missing|missing"]
    assert listed == [
        "Higgs|Ramp rules|default|50|0.720",
        "Higgs|DTree|17|16|0.690",
        "Higgs|DTree|65|64|0.680",
        "Higgs|DTree|default|384|0.750",
    ]
    assert "(tables/sizes.png)" in report.path.read_text(encoding="utf-8")


def test_a_report_without_other_sizes_does_not_mention_them(render):
    report = render([record("higgs", "ramp_rules", rules=RAMP)])
    assert "conditions" not in report.path.read_text(encoding="utf-8").split("## Ablation")[0]


def test_any_model_is_listed_at_the_sizes_that_share_its_newest_settings(render):
    records = [
        record("higgs", "mine", f"size_{n}", n_splits=n, settings={"max_leaves": n, "depth": depth})
        for n, depth in [(4, 1), (8, 2), (16, 2)]
    ]
    report = render(records)
    assert report.tables["table2d"].column(2) == ["8", "16"]
    assert "superseded" in report.left_out[0]


def test_the_simplified_model_is_listed_apart_from_gnsdt(render):
    small = record(variant="simplified_72", accuracy=0.69, rules=RAMP)
    report = render([record(), small, tree(17, 0.6, val=0.6)])
    listed = lines(report, "table2d")
    assert (listed[1], listed[-1]) == (
        "Higgs|G-NSDT|default|6|0.700",
        "Higgs|G-NSDT, simplified|72|50|0.690",
    )
