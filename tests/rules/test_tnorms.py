from dataclasses import replace

import numpy as np
import pytest

from nsdt.errors import InputError
from nsdt.ruleset import RuleSet
from nsdt.table.objectives import Logistic, Softmax, SquaredError
from tests.rules.hand_built import customers, measured, random_rules, with_objective

FRAME = customers()
DEFINITIONS = {
    "product": lambda truths: truths.prod(axis=0),
    "minimum": lambda truths: truths.min(axis=0),
    "lukasiewicz": lambda truths: (1 - (1 - truths).sum(axis=0)).clip(0),
}


def rule_truths(model):
    truths = [[c.truth(c.column.read(FRAME[c.column.name])) for c in r.conditions] for r in model]
    return np.array([DEFINITIONS[model.tnorm](np.array(each)) for each in truths])


@pytest.mark.parametrize("objective", [Logistic(), Softmax(3)], ids=lambda o: o.name)
@pytest.mark.parametrize("tnorm", DEFINITIONS)
def test_a_saved_model_scores_with_its_tnorm(tnorm, objective, tmp_path):
    product, _ = with_objective(random_rules(FRAME, n_conditions=3), objective, FRAME)
    measured(replace(product, tnorm=tnorm), FRAME, np.arange(300) % 2).save(tmp_path / "m.json")
    model = RuleSet.load(tmp_path / "m.json")
    truths = rule_truths(model)
    expected = model.intercept + truths.T @ np.array([rule.weight for rule in model])
    np.testing.assert_allclose(model.decision_function(FRAME), expected, atol=1e-12)
    np.testing.assert_allclose([rule.mean_output for rule in model], truths.mean(axis=1))
    assert (replace(product, tnorm=tnorm).digest == product.digest) == (tnorm == "product")


NEED_THE_PRODUCT = {
    "reasons": lambda model, _: model.reasons(FRAME),
    "effects": lambda model, _: model.plot("age"),
    "report": lambda model, folder: model.report(FRAME, path=folder / "report.html"),
    "sql": lambda model, _: model.to_sql("customers"),
    "onnx": lambda model, folder: model.to_onnx(folder / "model.onnx"),
    "simplify": lambda model, _: model.simplify(FRAME, ["no", "yes"] * 150, 3),
}


@pytest.mark.parametrize("name", NEED_THE_PRODUCT)
def test_what_assumes_a_product_refuses_another_tnorm(name, tmp_path):
    with pytest.raises(InputError, match=r"minimum t-norm, and .*tnorm='product'"):
        NEED_THE_PRODUCT[name](replace(random_rules(FRAME), tnorm="minimum"), tmp_path)


def test_a_refit_finds_the_weights_of_rules_under_their_own_tnorm():
    model, _ = with_objective(random_rules(FRAME, 4, 3, kinds=(0,)), SquaredError(), FRAME)
    model = replace(model, tnorm="minimum")
    y = 2 * model.predict(FRAME)
    assert np.abs(model.refit(FRAME, y).predict(FRAME) - y).max() < 0.05 * y.std()
