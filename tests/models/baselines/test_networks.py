from importlib.resources import files

import numpy as np
import pytest
import rtdl_revisiting_models as rtdl
import torch
from hydra.utils import instantiate
from omegaconf import OmegaConf

from nsdt.errors import InputError
from nsdt.models.baselines.autoint import AutoIntClassifier, InteractingLayer
from nsdt.models.baselines.ft_transformer import FTTransformerClassifier
from nsdt.models.baselines.neural import NetworkClassifier, NetworkRegressor
from nsdt.models.baselines.snn import SNNClassifier
from tests.models import neural


def n_parameters_on_higgs(model):
    return sum(parameter.numel() for parameter in model._network(28, []).parameters())


@pytest.mark.parametrize(
    ("name", "published"), [("snn", 50_616), ("autoint", 28_785), ("ft_transformer", 1_603_481)]
)
def test_the_paper_budget_has_the_published_parameter_count(name, published):
    paths = (files("nsdt.configs") / group / f"{name}.yaml" for group in ("model", "budget/paper"))
    model = instantiate(OmegaConf.merge(*map(OmegaConf.load, paths)), _convert_="all")
    assert n_parameters_on_higgs(model) == published


def test_the_default_ft_transformer_has_the_published_parameter_count():
    model = FTTransformerClassifier(n_blocks=3, d_token=192, n_heads=8, ffn_factor=4 / 3)
    assert n_parameters_on_higgs(model) == 902_593


@pytest.mark.parametrize(("n_blocks", "n_heads"), [(1, 1), (2, 4), (3, 2)])
def test_ft_transformer_has_the_outputs_and_gradients_of_the_library(n_blocks, n_heads):
    torch.manual_seed(0)
    theirs = rtdl.FTTransformer(
        n_cont_features=3,
        cat_cardinalities=[2, 4],
        d_out=1,
        n_blocks=n_blocks,
        d_block=8,
        attention_n_heads=n_heads,
        attention_dropout=0.0,
        ffn_d_hidden_multiplier=1.5,
        ffn_dropout=0.0,
        residual_dropout=0.0,
    ).double()
    model = FTTransformerClassifier(n_blocks=n_blocks, d_token=8, n_heads=n_heads, ffn_factor=1.5)
    ours = model._network(3, [2, 4]).double()
    ours.load_state_dict(
        {
            "cls": theirs.cls_embedding.weight[None],
            "tokens.numbers": theirs.cont_embeddings.weight,
            "tokens.levels": torch.cat([e.weight for e in theirs.cat_embeddings.embeddings]),
            "tokens.bias": torch.cat([theirs.cont_embeddings.bias, theirs.cat_embeddings.bias]),
            **theirs.backbone.state_dict(prefix="backbone."),
        }
    )
    inputs = torch.randn(8, 3).double(), torch.cartesian_prod(torch.arange(2), torch.arange(4))

    def outputs_and_gradients(network):
        logits = network(*inputs).flatten()
        return logits, torch.autograd.grad(logits.square().sum(), [*network.backbone.parameters()])

    torch.testing.assert_close(outputs_and_gradients(ours), outputs_and_gradients(theirs))


@pytest.mark.parametrize(("max_column_epochs", "n_epochs"), [(1, 1), (5, 2), (99, 3), (None, 3)])
def test_ft_transformer_gives_a_wide_table_fewer_epochs(max_column_epochs, n_epochs):
    model = FTTransformerClassifier(max_epochs=3, max_column_epochs=max_column_epochs)
    assert len(model.fit(np.eye(4), [0, 1, 0, 1]).history_) == n_epochs


def test_an_autoint_layer_equals_its_formula():
    torch.manual_seed(0)
    layer, x = InteractingLayer(8, 2, 0.0, 0.0), torch.randn(5, 3, 8)
    heads = zip(*(f(x).chunk(2, dim=2) for f in (layer.query, layer.key, layer.value)), strict=True)
    attention = torch.cat([(q @ k.mT / 4**0.5).softmax(2) @ v for q, k, v in heads], dim=2)
    torch.testing.assert_close(layer(x), layer.norm(attention + layer.skip(x)).relu())


def test_snn_keeps_its_activations_normalized():
    torch.manual_seed(0)
    network = SNNClassifier(d_layers=[128] * 12, dropout=0.05)._network(64, [])
    hidden = network.layers(torch.randn(256, 64)).detach()
    assert (float(hidden.mean()), float(hidden.std())) == pytest.approx((0, 1), abs=0.1)


@pytest.mark.parametrize("kind", [AutoIntClassifier, FTTransformerClassifier])
@pytest.mark.parametrize("setting", ["dropout", "attention_dropout"])
def test_dropout_acts_in_training_only(kind, setting):
    network = kind(**{setting: 0.5})._network(3, [])
    inputs = torch.ones(4, 3), torch.empty(4, 0, dtype=torch.uint8)
    assert not network(*inputs).equal(network(*inputs))
    assert network.eval()(*inputs).equal(network(*inputs))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AutoIntClassifier(n_heads=3), "d_token must be a multiple of n_heads"),
        (FTTransformerClassifier(d_token=30), "d_token must be a multiple of n_heads"),
        (SNNClassifier(d_layers=64), "d_layers must be a list of widths"),
    ],
)
def test_impossible_sizes_are_refused(model, message):
    with pytest.raises(InputError, match=message):
        model.check_settings()


@pytest.mark.parametrize("kind", [SNNClassifier, AutoIntClassifier, FTTransformerClassifier])
def test_a_rows_probability_does_not_depend_on_the_rows_beside_it(kind):
    X = np.random.default_rng(0).normal(size=(150, 3))
    model = kind(max_epochs=1, random_state=0).fit(X, X[:, 0] > 0)
    whole = model.predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X[::-1])[::-1], whole, rtol=1e-7)
    np.testing.assert_allclose(model.predict_proba(X[7:10]), whole[7:10], rtol=1e-7)


class Embedded(torch.nn.Module):
    def __init__(self, n_inputs, n_outputs, *, cardinalities, bias):
        super().__init__()
        self.numbers = torch.nn.Linear(n_inputs, n_outputs, bias=bias)
        self.levels = torch.nn.Embedding(cardinalities[0], n_outputs)

    def forward(self, numbers, codes):
        return self.numbers(numbers) + self.levels(codes[:, 0])


def test_a_users_module_trains_on_one_matrix_or_on_numbers_and_codes():
    X, settings = neural.X, {"learning_rate": 0.3, "random_state": 0}
    flat = NetworkClassifier("torch.nn.Linear", **settings).fit(X, X.kind)
    assert flat.score(X, X.kind) == 1
    assert flat.network_.module.weight.shape == (3, 2 + 3)  # a number, its missing flag, 3 levels

    amounts = 100.0 * (X.kind == "b")
    own = NetworkRegressor(Embedded, network_args={"bias": False}, **settings).fit(X, amounts)
    assert own.score(X, amounts) > 0.99
    assert own.network_.module.numbers.bias is None


def test_a_users_module_with_too_many_outputs_is_explained():
    with pytest.raises(InputError, match=r"Linear.forward must return .*two classes have one"):
        NetworkClassifier(lambda n_inputs, _: torch.nn.Linear(n_inputs, 2)).fit(neural.X, neural.Y)
