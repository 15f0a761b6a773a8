"""The names under which reports show the packaged models."""

from collections.abc import Iterable

PAPER_MODELS = {
    "knn": "KNN",
    "dtree": "DTree",
    "rforest": "RForest",
    "snn": "SNN",
    "autoint": "AutoInt",
    "ft_transformer": "FT-Transformer",
    "nsdt": "NSDT",
    "gnsdt": "G-NSDT",
}
MODEL_LABELS = PAPER_MODELS | {
    "linear": "Linear",
    "lightgbm": "LightGBM",
    "ebm": "EBM",
    "tabm": "TabM",
    "ramp_rules": "Ramp rules",
    "figs": "FIGS",
}


def model_label(model: str) -> str:
    return MODEL_LABELS.get(model, model)


def known_first(names: Iterable[str], known: Iterable[str]) -> list[str]:
    """The distinct names: the known ones in their order, then the others alphabetically."""
    present, order = set(names), list(known)
    return [name for name in order if name in present] + sorted(present.difference(order))
