"""Tables 4 and 5: what noise costs each model, and what it does to the features."""

import statistics

from nsdt.records.record import NoisedFeature
from nsdt.reports.paper.results import Grid, Results
from nsdt.reports.paper.values import (
    PAPER_ACCURACY,
    PAPER_AFTER_NOISE,
    PAPER_NOISE_MODELS,
)
from nsdt.reports.runs import PAPER_MODELS, model_label
from nsdt.reports.table import (
    MISSING,
    NOT_APPLICABLE,
    Blank,
    Cell,
    Number,
    Table,
    bold_best,
    count,
    difference,
    if_present,
    number,
)

ASSOCIATIONS = {"spearman": "Spearman", "phik": "phi-k"}


def _drop(grid: Grid, dataset: str, model: str) -> Number | Blank:
    drop = grid.mean(dataset, model, "noise", "noise_drop", percent=True, digits=2)
    return MISSING if drop is NOT_APPLICABLE else drop  # the runs without noise are missing


def _noise_rows(results: Results, dataset: str) -> list[list[Cell]]:
    present = [model for model in results.models("noise") if results.runs(dataset, model, "noise")]
    if not present:
        return []
    models = [model for model in PAPER_MODELS if model in PAPER_NOISE_MODELS or model in present]
    others = [model for model in present if model not in PAPER_MODELS]
    drops = bold_best([_drop(results, dataset, model) for model in models], lowest=True)
    drops += [_drop(results, dataset, model) for model in others]
    rows: list[list[Cell]] = []
    for model, drop in zip(models + others, drops, strict=True):
        after, paper_drop = PAPER_AFTER_NOISE.get((dataset, model), (None, None))
        rows.append(
            [
                results.label(dataset),
                model_label(model) + (" (not in the paper)" if model in others else ""),
                results.mean(dataset, model),
                results.mean(dataset, model, "noise"),
                drop,
                number(None if after is None else PAPER_ACCURACY[dataset, model]),
                number(after),
                number(paper_drop, 2),
                difference(drop, number(paper_drop)),
                if_present(_drop(results.published, dataset, model)),
            ]
        )
    return rows


def _drop_table(results: Results, name: str, title: str, datasets: list[str]) -> Table:
    return results.table(
        name,
        title,
        "Balanced accuracy on the test rows before noise and after retraining on noisy data, and "
        "the drop, (before − after) / before, against the clean fit with the same seed: mean ± "
        "standard deviation, the smallest drop among the paper's models in bold. "
        f"Noise patterns: {len(results.noise_patterns)}.",
        [
            *["Dataset", "Model", "Before", "After", "Drop %"],
            *["Paper before", "Paper after", "Paper drop %", "Drop − paper", "Published drop %"],
        ],
        [
            row
            for dataset in datasets
            if dataset in results.datasets
            for row in _noise_rows(results, dataset)
        ],
    )


def drop_tables(results: Results) -> list[Table]:
    others = [dataset for dataset in results.datasets if dataset not in ("higgs", "insurance")]
    return [
        _drop_table(results, "table4", "Table 4. Noise on Higgs", ["higgs"]),
        _drop_table(results, "table5", "Table 5. Noise on Insurance", ["insurance"]),
        _drop_table(results, "table5b", "Table 5b. Noise on the other datasets", others),
    ]


def _noised_features(results: Results, dataset: str) -> dict[int, list[NoisedFeature]]:
    """By noise pattern. A pattern is the same for every model, so any of their records will do."""
    runs = [run for run in results.records if (run.dataset, run.variant) == (dataset, "noise")]
    by_pattern = {run.noise.seed: run.noise.features for run in runs if run.noise}
    return dict(sorted(by_pattern.items()))


def association_table(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for dataset in results.datasets:
        by_pattern = _noised_features(results, dataset)
        for measure, label in ASSOCIATIONS.items():
            strengths = [
                (abs(feature.before), abs(feature.after))
                for features in by_pattern.values()
                for feature in features
                if feature.measure == measure
                and feature.before is not None
                and feature.after is not None
            ]
            if strengths:
                means = [number(statistics.fmean(side)) for side in zip(*strengths, strict=True)]
                n_weaker = count(sum(after < before for before, after in strengths))
                rows.append(
                    [results.label(dataset), label, count(len(strengths)), n_weaker, *means]
                )
    return results.table(
        "table5c",
        "Table 5c. The noised features' association with the target",
        "The mean absolute association before and after noise: Spearman's for numeric features, "
        "phi-k for categorical ones. A feature counts once for each pattern that picked it.",
        ["Dataset", "Measure", "Features", "Weaker after", "Before", "After"],
        rows,
    )


def noised_features_table(results: Results) -> Table:
    return results.table(
        "table5d",
        "Table 5d. Each noised feature",
        "Its association with the target before and after noise.",
        ["Dataset", "Pattern", "Feature", "Measure", "Before", "After"],
        [
            [
                results.label(dataset),
                count(pattern),
                feature.name,
                ASSOCIATIONS[feature.measure],
                number(feature.before),
                number(feature.after),
            ]
            for dataset in results.datasets
            for pattern, features in _noised_features(results, dataset).items()
            for feature in features
        ],
    )
