"""What a fit keeps of its table, so that later rows and refits are treated alike."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nsdt import RampRulesClassifier, RuleSet
from nsdt.workflow import ReadOptions, fit_file, refit_file, simplify_file


def test_a_model_remembers_how_its_file_was_written(tmp_path):
    path = tmp_path / "german.csv"
    rows = [
        f"8.{n + 100};{n % 28 + 1}.02.2024;ja\n{n % 9},5;{n % 28 + 1}.02.2024;nein\n"
        for n in range(100)
    ]
    path.write_text("unit  price;since;y\n" + "".join(rows) + "9.999;01.02.2024;nein\n" * 20)
    reading = ReadOptions(missing={"unit price": ("9.999",)})
    outcome = fit_file(path, "y", positive="ja", max_rules=2, reading=reading)
    assert outcome.scores["ramp_rules"].auc == 1

    outcome.rules.save(tmp_path / "model.json")
    fitted = RuleSet.load(tmp_path / "model.json")
    for rules in (fitted, refit_file(fitted, path).rules, simplify_file(fitted, path, 2).rules):
        assert [column.name for column in rules.columns] == ["unit  price", "since"]
        assert rules.columns[1].cell_format.day_first
        for cell, label in {"8.159": "ja", 8.159: "nein", "2,5": "nein", "9.999": "nein"}.items():
            assert rules.predict({"unit  price": cell, "since": "01.02.2024"}).tolist() == [label]


def test_copies_of_rows_of_noise_do_not_score_well(tmp_path):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(200, 6))).add_prefix("x").assign(y=np.arange(200) % 2)
    pd.concat([noise] * 8).to_csv(tmp_path / "rows.csv", index=False)
    outcome = fit_file(tmp_path / "rows.csv", "y")
    assert "the file has 1,400 repeated rows" in outcome.warnings[0]
    assert max(scores.auc for scores in outcome.scores.values()) < 0.7


def test_a_fit_of_a_polars_frame_with_decimal_labels_and_sample_weights():
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"debt": rng.random(300), "age": rng.random(300)})
    is_late = rng.random(300) < X["debt"].to_numpy()
    y, weight = [Decimal(int(late)) for late in is_late], np.where(is_late, 1, 5)
    model = RampRulesClassifier(max_rules=2, random_state=0).fit(X, y, sample_weight=weight)
    assert model.classes_.tolist() == [0, 1]
    assert model.rules_.rules[0].conditions[0].column.name == "debt"
    np.testing.assert_array_equal(model.predict_proba(X["age", "debt"]), model.predict_proba(X))

    refitted = model.rules_.refit(X, y, sample_weight=weight)
    mean = np.average(refitted.predict_proba(X)[:, 1], weights=weight)
    assert mean == pytest.approx(np.average(is_late, weights=weight), abs=0.01)
    with pytest.warns(UserWarning, match="was fitted with sample weights"):
        refitted.refit(X, y)
