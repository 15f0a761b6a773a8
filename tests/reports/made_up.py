"""Made-up records with known answers."""

import hashlib
import itertools
from datetime import UTC, datetime, timedelta

import numpy as np

from nsdt.records.record import Hits, Record
from nsdt.records.store import rules_path, write_record
from nsdt.reports.paper.scores import REGULARIZERS, VARIANTS
from nsdt.reports.paper.values import PAPER_NOISE_MODELS
from nsdt.reports.runs import PAPER_MODELS
from nsdt.reports.table import printed_rows
from nsdt.rules.conditions import BinTable, LevelTable
from nsdt.rules.rule import Rule
from nsdt.ruleset import RuleSet
from nsdt.table.columns import CategoricalColumn, NumericColumn

_clock = itertools.count()


def record(dataset="higgs", model="gnsdt", variant="default", seed=0, accuracy=0.7, **changes):
    """In each class, the first `accuracy` of the test rows are right. Later calls are newer."""
    n = changes.pop("n_per_class", 1000)
    y = np.repeat([0, 1], n)
    right = np.tile(np.arange(n) < round(accuracy * n), 2)
    test = {"balanced_accuracy": right.mean(), "auc": changes.pop("auc", 0.9)}
    if variant.startswith("simplified"):
        test["full_model_agreement"] = 0.95 + seed / 100
    numeric, categorical = changes.pop("validity", (0.9, None))
    fields = {}
    if model in ("nsdt", "gnsdt", "my_gnsdt"):
        test |= {"crisp_balanced_accuracy": accuracy - 0.03, "agreement": 0.88}
        fields["rules"] = {"n_rules": 3, "n_conditions": 6, "numeric_validity": numeric}
        fields["rules"]["categorical_validity"] = categorical
    if variant == "noise":
        features = [
            {"name": "age", "measure": "spearman", "before": -0.4, "after": -0.1},
            {"name": "pay", "measure": "spearman", "before": 0.2, "after": 0.3},
            {"name": "job", "measure": "phik", "before": 0.5, "after": 0.25},
        ]
        fields["noise"] = {"feature_share": 0.3, "cell_share": 0.5, "features": features}
        fields["noise"]["seed"] = changes.pop("pattern", seed)
    data = {"fingerprint": "f" * 16, "partial": False, "generated": False, "split_seed": 0}
    data |= {"n_rows": 10_000, "n_positive": 2000, "n_numeric": 28, "n_categorical": 0}
    data |= {"n_train": 7000, "n_val": 1000, "n_test": 2 * n} | changes.pop("data", {})
    val = {"balanced_accuracy": changes.pop("val", 0.5), "auc": 0.8}
    fields |= {
        **{"dataset": dataset, "model": model, "variant": variant, "seed": seed, "budget": "cpu"},
        "data": data,
        "settings": {"random_state": seed, "depth": 4} | changes.pop("settings", {}),
        "overrides": {},
        "fit_seconds": 2.0 + seed,
        "metrics": {"val": val, "test": None if variant == "tune" else test},
        "test_hits": None if variant == "tune" else Hits.pack(y, np.where(right, y, 1 - y)),
        "history": [],
        "environment": {
            "versions": {},
            "commit": None,
            "source_hash": changes.pop("source_hash", ""),
            "hardware": "",
            "threads": 1,
        },
    } | changes
    return Record(
        key=hashlib.sha256(repr(fields).encode()).hexdigest()[:12],
        finished_at=datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=next(_clock)),
        **fields,
    )


def rule_set(feature="age", level="clerk"):
    age = NumericColumn(feature, edges=(20, 30, 40, 50, 60, 70), low=18, high=90)
    flag = NumericColumn("flag", edges=(0.5,), low=0, high=1)
    job = CategoricalColumn("job", levels=(level, "nurse", "smith"))
    young = BinTable(age, "le", (0.95, 0.9, 0.7, 0.55, 0.3, 0.2, 0.1), 0.5, node=0)
    younger = BinTable(age, "le", (0.9, 0.4, 0.3, 0.2, 0.1, 0.05, 0.01), 0.5, node=1)
    old = BinTable(age, "gt", (0.1, 0.3, 0.2, 0.25, 0.35, 0.52, 0.4), 0.5, node=2)
    unset = BinTable(flag, "le", (0.9, 0.1), 0.5, node=3)
    clerk = LevelTable(job, (0.95, 0.02, 0.2), other=0.1, missing=0.1, node=4)
    rules = (
        Rule(-0.5, (unset, young, clerk), support=0.25, positive_rate=0.1, importance=0.3),
        Rule(0.75, (old,), support=0.125, positive_rate=0.6, importance=0.2),
        Rule(-2.0, (younger,), support=0.01, positive_rate=0.0, importance=0.1),
    )
    return RuleSet((age, flag, job), "y", (0, 1), 0.0, rules)


def save(folder, records, rules=None):
    for each in records:
        write_record(folder, each)
        if (
            each.model.endswith("gnsdt")
            and each.variant in ("default", "simplified_72")
            and each.seed == 0
        ):
            (rules or rule_set()).save(rules_path(folder, each))
    return folder


def sweep(dataset, seeds=(0, 1, 2), **changes):
    """Every run of the default sweep on one dataset."""
    cells = [(model, "default") for model in [*PAPER_MODELS, "lightgbm"]]
    cells += [(model, "noise") for model in PAPER_NOISE_MODELS]
    cells += [("gnsdt", variant) for variant in [*VARIANTS][1:]]
    cells += [("gnsdt", f"without_{name}") for name in REGULARIZERS]
    return [
        record(dataset, model, variant, seed, 0.7 + 0.01 * (place % 9) + 0.001 * seed, **changes)
        for place, (model, variant) in enumerate(cells)
        for seed in seeds
    ]


def lines(report, name):
    """A table's header and rows as text, with bold cells between stars."""
    return ["|".join(row) for row in printed_rows(report.tables[name], str, "*{}*".format)]
