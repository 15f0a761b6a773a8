from dataclasses import replace
from functools import partial

import pytest
import torch
from sklearn.base import clone

from nsdt import GNSDTClassifier
from nsdt.errors import InputError
from nsdt.models import regularizers as r

N_BINS = 21


def ideal_le(a, b):
    """On embeddings that are bin numbers, the operator that the paper describes."""
    return (0.5 + (b - a)[..., 0] / (2 * (N_BINS - 1)))[None]


@pytest.fixture
def ideal():
    torch.manual_seed(0)
    bins = torch.randint(N_BINS, (2, 500, 1)).double()
    every_bin = torch.arange(N_BINS).double()[:, None]
    return r.Operators(
        le=ideal_le,
        vectors=torch.rand(3, 500, 1).double() * (N_BINS - 1),
        bins=bins,
        bin_gap=(bins[1] - bins[0])[:, 0] / (N_BINS - 1),
        curves=ideal_le(every_bin, torch.linspace(0, 20, 50)[:, None, None])[0],
        n_bins=torch.full((50,), N_BINS),
        memberships=torch.tensor([0.0, 1.0, 1.0]),
        n_set_nodes=1,
    )


@pytest.mark.parametrize("regularizer", r.REGULARIZERS, ids=lambda f: f.__name__)
def test_each_is_zero_on_an_operator_that_obeys_it(regularizer, ideal):
    assert regularizer(ideal).item() == pytest.approx(0, abs=1e-12)


def circular(a, b):
    return (0.5 + 0.4 * torch.sin((b - a)[..., 0]))[None]


@pytest.mark.parametrize(
    ("regularizer", "breach"),
    [
        (r.reflexivity, {"le": lambda a, b: ideal_le(a, b) + 0.1}),
        (r.antisymmetry, {"le": lambda a, b: ideal_le(a, b) ** 2}),
        (r.transitivity, {"le": circular}),
        (r.ranking, {"le": lambda a, b: ideal_le(b, a)}),
        (r.monotonicity, {"curves": torch.linspace(0, 1, N_BINS).expand(50, -1)}),
        (r.consistency, {"curves": torch.linspace(0, 1, N_BINS).expand(50, -1)}),
        (r.inclusiveness, {"memberships": torch.tensor([0.0, 0.6])}),
    ],
)
def test_each_is_positive_on_an_operator_built_to_break_it(regularizer, breach, ideal):
    assert regularizer(replace(ideal, **breach)) > 0.01


def test_known_values(ideal):
    curve = {"curves": torch.tensor([[0.9, 0.3, 0.5, 0.8, 0.8]]), "n_bins": torch.tensor([4])}
    assert r.consistency(replace(ideal, **curve)).item() == pytest.approx(0.2 + 0.3)
    sets = {"memberships": torch.tensor([0.1, 0.7, 1.0]), "n_set_nodes": 2}
    assert r.inclusiveness(replace(ideal, **sets)).item() == pytest.approx((0.1 + 0.3) / 2)
    first_and_eleventh = {"bins": torch.zeros(2, 1, 1), "bin_gap": torch.tensor([10 / 20])}
    assert r.ranking(replace(ideal, **first_and_eleventh)).item() == pytest.approx(0.75 - 0.5)


def test_reflexivity_spares_gt_and_the_others_do_not(ideal):
    bad_gt = replace(ideal, le=lambda a, b: torch.cat([ideal_le(a, b), ideal_le(a, b) + 0.2]))
    assert r.reflexivity(bad_gt) == 0
    assert r.ranking(bad_gt).item() == pytest.approx(0.1)


def test_an_eighth_from_outside_the_package_is_trained_and_logged(mixed):
    def sharpness(operators):
        return torch.minimum(operators.curves, 1 - operators.curves).mean()

    def last_value(weight):
        model = GNSDTClassifier(max_leaves=8, regularizers={sharpness: weight}, random_state=0)
        return model.fit(*mixed).history_[-1]["penalty/sharpness"]

    assert last_value(50.0) < last_value(1e-9) / 2


def pull_toward(operators, target):
    return (operators.weights - target).square().mean()


class PullToward:
    def __init__(self, target):
        self.target = target

    def __call__(self, operators):
        return pull_toward(operators, self.target)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda target: lambda operators: pull_toward(operators, target), "<lambda>"),
        (lambda target: partial(pull_toward, target=target), "pull_toward"),
        (PullToward, "PullToward"),
    ],
)
def test_two_regularizers_of_one_name_both_count(mixed, make, name):
    regularizers = {make(1.0): 1e3, make(3.0): 1e3}
    settings = {
        "max_leaves": 4,
        "weight_decay": 0,
        "learning_rate": 0.05,
        "regularize_every": 1,
        "calibrate": False,
    }
    model = clone(GNSDTClassifier(regularizers=regularizers, random_state=0, **settings))
    model.fit(*mixed)
    assert [rule.weight for rule in model.rules_] == pytest.approx([2.0] * 4, abs=0.3)
    assert {f"penalty/{name}", f"penalty/{name}_2"} <= model.history_[0].keys()


def test_a_regularizer_named_like_one_of_the_papers_does_not_replace_it(mixed):
    def ranking(operators):
        return operators.weights.new_tensor([7.0])

    model = GNSDTClassifier(max_leaves=4, max_epochs=1, regularizers={ranking: 1}).fit(*mixed)
    assert model.history_[0]["penalty/ranking"] < 1
    assert model.history_[0]["penalty/ranking_2"] == 7


@pytest.mark.parametrize("regularizer", [lambda operators: operators.weights, lambda _: 0.5])
def test_a_regularizer_that_returns_no_scalar_tensor_is_explained(mixed, regularizer):
    with pytest.raises(InputError, match="<lambda> must return a tensor that holds one number"):
        GNSDTClassifier(max_leaves=4, regularizers={regularizer: 1}).fit(*mixed)


def test_a_weight_of_zero_switches_one_off(mixed):
    model = GNSDTClassifier(max_leaves=4, max_epochs=1, regularizers={"ranking": 0}).fit(*mixed)
    logged = {name for name in model.history_[0] if name.startswith("penalty/")}
    assert logged == {f"penalty/{f.__name__}" for f in r.REGULARIZERS} - {"penalty/ranking"}


def sparsity(operators):
    return operators.weights.abs().sum()


def test_a_dotted_name_works_whole_or_nested_as_from_a_command_line():
    expected = r.REGULARIZERS | {sparsity: 0.5}
    assert r.with_changes({f"{__name__}.sparsity": 0.5}) == expected
    assert r.with_changes({__name__: {"sparsity": 0.5}}) == expected
