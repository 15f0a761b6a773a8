"""The figures printed in the paper (arXiv 2305.04518), and its names for things."""

from nsdt.reports.runs import PAPER_MODELS

PAPER_DATASETS = {name: name.title() for name in ("higgs", "census", "credit", "insurance")}

# Table 1: rows, numeric features, categorical features, negative rows per positive row.
PAPER_DATA_FACTS = {
    "higgs": (98_050, 28, 0, 0.9),
    "census": (231_633, 7, 33, 13.1),
    "credit": (150_000, 10, 0, 13.4),
    "insurance": (188_318, 14, 116, 9.0),
}

# Table 2, by (dataset, model).
PAPER_ACCURACY = {
    (dataset, model): accuracy
    for dataset, row in {
        "higgs": (0.582, 0.684, 0.705, 0.722, 0.725, 0.728, 0.718, 0.725),
        "census": (0.781, 0.832, 0.848, 0.851, 0.856, 0.858, 0.856, 0.861),
        "credit": (0.630, 0.755, 0.773, 0.776, 0.778, 0.781, 0.777, 0.781),
        "insurance": (0.778, 0.823, 0.841, 0.848, 0.852, 0.854, 0.851, 0.855),
    }.items()
    for model, accuracy in zip(PAPER_MODELS, row, strict=True)
}

# Table 3, by (dataset, model, variant). The paper names no start, so a figure stands for both.
_WITHOUT_REGULARIZERS = {"higgs": 0.711, "census": 0.863, "credit": 0.774, "insurance": 0.853}
PAPER_ABLATION = {
    (*cell, variant): accuracy
    for cell, accuracy in PAPER_ACCURACY.items()
    for variant in ("default", "random_start", "paper_to_the_letter")
} | {
    (dataset, "gnsdt", variant): accuracy
    for dataset, accuracy in _WITHOUT_REGULARIZERS.items()
    for variant in ("no_regularizers", "random_start_no_regularizers")
}

# Tables 4 and 5: the accuracy after noise, and the drop in percent.
PAPER_NOISE_MODELS = ("knn", "dtree", "rforest", "gnsdt")
PAPER_AFTER_NOISE = {
    ("higgs", "knn"): (0.536, 7.90),
    ("higgs", "dtree"): (0.650, 4.97),
    ("higgs", "rforest"): (0.661, 6.24),
    ("higgs", "gnsdt"): (0.694, 4.28),
    ("insurance", "knn"): (0.750, 3.60),
    ("insurance", "dtree"): (0.813, 1.22),
    ("insurance", "rforest"): (0.826, 1.78),
    ("insurance", "gnsdt"): (0.851, 0.47),
}

# Tables 6 and 7: one node's outputs on five bins, with the decoded bin in the middle.
PAPER_OPERATOR_OUTPUTS = {
    "le": (0.908, 0.808, 0.486, 0.331, 0.210),
    "gt": (0.218, 0.358, 0.498, 0.611, 0.774),
}

# Table 8: the percentage of valid numeric and categorical nodes.
PAPER_VALIDITY: dict[str, tuple[float, float | None]] = {
    "higgs": (91.9, None),
    "census": (90.3, 99.5),
    "credit": (92.5, None),
    "insurance": (91.2, 99.7),
}
