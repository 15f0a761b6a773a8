"""How large a fitted model is, in the unit that its kind is usually counted in."""

from typing import Any

from nsdt.experiments.scoring import rule_set


def n_splits(model: Any) -> int | None:
    """Of a single tree, or of FIGS."""
    estimator = getattr(model, "estimator_", model)
    if hasattr(estimator, "get_n_leaves"):
        return int(estimator.get_n_leaves()) - 1
    if type(estimator).__name__ in ("FIGSClassifier", "FIGSRegressor"):
        return int(estimator.complexity_)
    return None


def model_size(model: Any) -> int | None:
    """A rule model's conditions, the splits of trees, or the parameters of the others."""
    if (rules := rule_set(model)) is not None:
        return sum(len(rule.conditions) for rule in rules.rules)
    if hasattr(model, "network_"):
        return sum(parameter.numel() for parameter in model.network_.parameters())
    estimator = getattr(model, "estimator_", model)
    if hasattr(estimator, "booster_"):  # LightGBM; the dump ends at the best round
        return sum(tree["num_leaves"] - 1 for tree in estimator.booster_.dump_model()["tree_info"])
    if hasattr(estimator, "term_scores_"):  # EBM
        return sum(scores.size for scores in estimator.term_scores_)
    if hasattr(estimator, "coef_"):
        return int(estimator.coef_.size)
    if isinstance(getattr(estimator, "estimators_", None), list):  # a forest
        return sum(n_splits(tree) or 0 for tree in estimator.estimators_) or None
    return n_splits(model)
