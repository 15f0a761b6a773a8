"""Tables 4 and 5: what noise costs each model, and what it does to the features."""

import statistics

from nsdt.records.record import NoisedFeature
from nsdt.reports.paper import values as paper
from nsdt.reports.results import Grid, Results, accuracy, known_first, model_label
from nsdt.reports.table import (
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

MEASURES = {"spearman": "Spearman", "phik": "phi-k"}


def _drop(grid: Grid, dataset: str, model: str) -> Number | Blank:
    clean, noisy = grid.runs(dataset, model), grid.runs(dataset, model, "noise")
    pairs = [(clean[seed], noisy[seed]) for seed in clean if seed in noisy]
    scores = [map(accuracy, pair) for pair in pairs]
    drops = [
        1 - after / before if before and after is not None else None for before, after in scores
    ]
    return grid.mean(drops, percent=True, digits=2)


def _rows(results: Results, dataset: str) -> list[list[Cell]]:
    held = [model for model in results.models("noise") if results.runs(dataset, model, "noise")]
    if not held:
        return []
    ours = known_first([*paper.NOISE_MODELS, *held], paper.MODELS)
    models = [model for model in ours if model in paper.MODELS]
    drops = bold_best([_drop(results, dataset, model) for model in models], lowest=True)
    others = [model for model in held if model not in paper.MODELS]
    drops += [_drop(results, dataset, model) for model in others]
    rows: list[list[Cell]] = []
    for model, drop in zip(models + others, drops, strict=True):
        after, printed_drop = paper.AFTER_NOISE.get((dataset, model), (None, None))
        rows.append(
            [
                results.label(dataset),
                model_label(model) + (" (not in the paper)" if model in others else ""),
                results.accuracy(dataset, model),
                results.accuracy(dataset, model, "noise"),
                drop,
                number(None if after is None else paper.ACCURACY[dataset, model]),
                number(after),
                number(printed_drop, 2),
                difference(drop, number(printed_drop)),
                if_present(_drop(results.published, dataset, model)),
            ]
        )
    return rows


def _drop_table(results: Results, name: str, title: str, datasets: list[str]) -> Table:
    return results.table(
        name,
        title,
        "Balanced accuracy on the test rows before noise and after retraining on noisy data, and "
        "the drop, (before − after) / before, seed by seed: mean ± standard deviation, the "
        "smallest drop among the paper's models in bold.",
        [
            *["Dataset", "Model", "Before", "After", "Drop %"],
            *["Paper before", "Paper after", "Paper drop %", "Drop − paper", "Published drop %"],
        ],
        [
            row
            for dataset in datasets
            if dataset in results.datasets
            for row in _rows(results, dataset)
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
    """By seed. Every model sees the same noise for a seed, so any of their records will do."""
    runs = [run for run in results.records if (run.dataset, run.variant) == (dataset, "noise")]
    return dict(sorted({run.seed: run.noise.features for run in runs if run.noise}.items()))


def association_table(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for dataset in results.datasets:
        by_seed = _noised_features(results, dataset)
        for measure, label in MEASURES.items():
            strengths = [
                (abs(feature.before), abs(feature.after))
                for features in by_seed.values()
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
        "phi-k for categorical ones. A feature counts once for each seed that picked it.",
        ["Dataset", "Measure", "Features", "Weaker after", "Before", "After"],
        rows,
    )


def noised_features_table(results: Results) -> Table:
    return results.table(
        "table5d",
        "Table 5d. Each noised feature",
        "Its association with the target before and after noise.",
        ["Dataset", "Seed", "Feature", "Measure", "Before", "After"],
        [
            [
                results.label(dataset),
                count(seed),
                feature.name,
                MEASURES[feature.measure],
                number(feature.before),
                number(feature.after),
            ]
            for dataset in results.datasets
            for seed, features in _noised_features(results, dataset).items()
            for feature in features
        ],
    )
