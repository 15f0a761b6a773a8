import numpy as np
import pytest
import torch
from sklearn.tree import DecisionTreeClassifier

from nsdt import RuleSet
from nsdt.models.nsdt.graph import lookup
from nsdt.models.nsdt.initialization import initialize
from nsdt.models.nsdt.operators import MLP, Bags
from nsdt.models.nsdt.start import SHRINKAGE
from nsdt.rules.rule import per_output
from nsdt.rules.scoring import TNORMS
from tests.models.nsdt.row_by_row import Untrained, row_by_row_logits

both_models = pytest.mark.parametrize("generalized", [False, True], ids=["nsdt", "gnsdt"])


every_tnorm = pytest.mark.parametrize("tnorm", TNORMS)


def scrambled(mixed, generalized, **settings):
    parts = Untrained(*mixed, generalized=generalized, **settings)
    for parameter in parts.network.parameters():
        parameter.data.normal_(std=0.5)
    return parts


@both_models
@every_tnorm
def test_tables_give_the_outputs_and_gradients_of_the_papers_equations(mixed, generalized, tnorm):
    parts = scrambled(mixed, generalized, tnorm=tnorm)
    network, y = parts.network.double(), torch.tensor(mixed[1]).double()
    assert set(network.operators) == ({"be", "gt", "le"} if generalized else {"be", "le"})

    def outputs_and_gradients(logits):
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, y)
        return [logits, *torch.autograd.grad(loss, list(network.parameters()))]

    fast = outputs_and_gradients(network(parts.tokens))
    slow = outputs_and_gradients(row_by_row_logits(network, parts.graph, parts.tokens))
    assert all(tensor.abs().max() > 1e-6 for tensor in slow)
    torch.testing.assert_close(fast, slow, rtol=1e-9, atol=1e-12)


@both_models
@every_tnorm
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_rule_set_equals_the_network(mixed, generalized, tnorm, n_classes):
    X, y = mixed
    y = y + (X["age"] > 50).to_numpy() * (n_classes - 2)
    parts = scrambled((X, y), generalized, tnorm=tnorm)
    network, labels = parts.network, tuple(range(n_classes))
    intercept, rules = per_output(network.bias.detach().numpy()), tuple(network.compile_rules())
    compiled = RuleSet(parts.columns, "y", labels, intercept, rules, tnorm=tnorm)
    expected = network(parts.tokens).detach()
    np.testing.assert_allclose(compiled.decision_function(X), expected, atol=1e-5, rtol=0)


def test_any_operator_gets_the_pairs_that_the_mlps_fast_path_does(mixed):
    class SameMLP(MLP):
        pass

    fast, general = (scrambled(mixed, True, operator=op).network for op in (MLP, SameMLP))
    torch.testing.assert_close(general.pair_logits(), fast.pair_logits())


def test_with_crisp_nodes_nsdt_predicts_what_its_cart_does(mixed):
    parts = Untrained(*mixed, generalized=False, max_leaves=40)
    network = parts.network
    initialize(network, parts.start, set_shift=2.0)
    with torch.no_grad():
        network.learned_weights /= SHRINKAGE
        for operator in network.operators.values():
            operator.output.weight[0, 8:] = 0
            operator.output.weight *= 1e4
    logits = network(parts.tokens).detach().numpy()

    ranks = lookup(parts.codes, [feature.rank_of_code for feature in parts.features], np.float32)
    cart = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=40, min_samples_leaf=5, random_state=0
    ).fit(ranks, mixed[1])
    counts = cart.predict_proba(ranks) * cart.tree_.n_node_samples[cart.apply(ranks), None] + 0.5
    np.testing.assert_allclose(logits, np.log(counts[:, 1] / counts[:, 0]), atol=1e-5)
    np.testing.assert_array_equal(logits > 1e-5, cart.predict(ranks))


def test_nsdt_shares_a_threshold_where_gnsdt_has_one_per_rule(mixed):
    shared, own = (Untrained(*mixed, generalized=flag) for flag in (False, True))
    assert len(shared.graph.nodes) == shared.graph.n_rules - 1
    assert len(own.graph.nodes) == sum(map(len, own.start.paths))


@both_models
def test_another_operator_is_pretrained_to_take_the_trees_sides(mixed, generalized):
    def truths(operator):
        parts = Untrained(*mixed, generalized=generalized, operator=operator)
        initialize(parts.network, parts.start, set_shift=2.0)
        return parts.network.pair_logits().sigmoid().detach()

    assert (truths("bilinear") - truths("mlp")).abs().mean() < 0.03


def test_bags_scatter_to_more_table_rows_than_an_int32_key_holds():
    index = torch.arange(2**16).flip(0)[:, None]
    per_bag = torch.arange(2.0**16)[:, None]
    assert torch.equal(Bags(index, 2**16).scatter(per_bag), per_bag.flip(0))


def test_bag_sums_have_the_right_gradient_with_repeated_and_unused_rows():
    bags = Bags(torch.tensor([[0, 0], [3, 1], [1, 0]], dtype=torch.int16), n_table_rows=5)
    assert torch.autograd.gradcheck(bags.sum, torch.randn(5, 2).double().requires_grad_())


@both_models
def test_the_regularizers_see_each_nodes_own_curve_and_one_features_vectors(mixed, generalized):
    parts = scrambled(mixed, generalized)
    network, graph = parts.network, parts.graph
    view = network.operators_view(network.pair_logits())
    numeric = [(i, node) for i, node in enumerate(graph.nodes) if node.operator != "be"]
    for (i, node), curve, n_bins in zip(numeric, view.curves, view.n_bins, strict=True):
        bins = network.token_embeddings[graph.token_offsets[node.feature] :][:n_bins]
        truths = network.operators[node.operator](bins, network.thresholds[i]).sigmoid()
        torch.testing.assert_close(curve[:n_bins], 1 - truths if node.operator == "gt" else truths)

    drawn, gap = network.sampler()
    per_token = np.repeat(range(len(graph.features)), np.diff(graph.token_offsets))
    feature = np.array([*per_token, *(node.feature for node in graph.nodes)])[drawn]
    assert (feature == feature[0]).all()
    n_bins = np.array([graph.features[f].column.n_bins for f in feature[0]])
    np.testing.assert_allclose(gap, (drawn[4] - drawn[3]).numpy() / (n_bins - 1), rtol=1e-6)
