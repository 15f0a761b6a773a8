"""Tables 4 and 5: what noise costs each model, and what it does to the features."""

from statistics import fmean

from nsdt.records.record import NoisedFeature
from nsdt.reports.paper.results import Results
from nsdt.reports.paper.values import PAPER_ACCURACY, PAPER_AFTER_NOISE, PAPER_NOISE_MODELS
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


def _drop(results: Results, dataset: str, model: str) -> Number | Blank:
    drop = results.mean(dataset, model, "noise", "noise_drop")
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
        label = model_label(model) + (" (not in the paper)" if model in others else "")
        ours = results.mean(dataset, model), results.mean(dataset, model, "noise"), drop
        before = None if after is None else PAPER_ACCURACY[dataset, model]
        in_paper = number(before), number(after), number(paper_drop, 2)
        published = if_present(_drop(results.published, dataset, model))
        beside = *in_paper, difference(drop, in_paper[2]), published
        rows.append([results.label(dataset), label, *ours, *beside])
    return rows


def _drop_table(results: Results, title: str, datasets: list[str]) -> Table:
    return results.table(
        title,
        "Balanced accuracy on the test rows before noise and after retraining on noisy data, and "
        "the drop, (before − after) / before, against the clean fit with the same seed: mean ± "
        "standard deviation, the smallest drop among the paper's models in bold. "
        f"Noise patterns: {len(results.noise_patterns)}.",
        [
            *["Dataset", "Model", "Before", "After", "Drop %"],
            *["Paper before", "Paper after", "Paper drop %", "Drop − paper", "Published drop %"],
        ],
        [row for dataset in datasets for row in _noise_rows(results, dataset)],
    )


def drop_tables(results: Results) -> list[Table]:
    others = [dataset for dataset in results.datasets if dataset not in ("higgs", "insurance")]
    return [
        _drop_table(results, "Table 4. Noise on Higgs", ["higgs"]),
        _drop_table(results, "Table 5. Noise on Insurance", ["insurance"]),
        _drop_table(results, "Table 5b. Noise on the other datasets", others),
    ]


def _noised_features(results: Results, dataset: str) -> list[tuple[int, NoisedFeature]]:
    """Each noise pattern's seed and features. They are the same in every model's record."""
    runs = [run for run in results.records if (run.dataset, run.variant) == (dataset, "noise")]
    by_seed = {run.noise.seed: run.noise.features for run in runs if run.noise}
    return [(seed, feature) for seed in sorted(by_seed) for feature in by_seed[seed]]


def association_table(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for dataset in results.datasets:
        for measure, label in ASSOCIATIONS.items():
            pairs = [
                (abs(f.before), abs(f.after))
                for _, f in _noised_features(results, dataset)
                if f.measure == measure and f.before is not None and f.after is not None
            ]
            if pairs:
                means = [number(fmean(side)) for side in zip(*pairs, strict=True)]
                n_weaker = count(sum(after < before for before, after in pairs))
                rows.append([results.label(dataset), label, count(len(pairs)), n_weaker, *means])
    return results.table(
        "Table 5c. The noised features' association with the target",
        "The mean absolute association before and after noise: Spearman's for numeric features, "
        "phi-k for categorical ones. A feature counts once for each pattern that picked it.",
        ["Dataset", "Measure", "Features", "Weaker after", "Before", "After"],
        rows,
    )


def noised_features_table(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for dataset in results.datasets:
        for seed, feature in _noised_features(results, dataset):
            cells = ASSOCIATIONS[feature.measure], number(feature.before), number(feature.after)
            rows.append([results.label(dataset), count(seed), feature.name, *cells])
    caption = "Its association with the target before and after noise."
    header = ["Dataset", "Pattern", "Feature", "Measure", "Before", "After"]
    return results.table("Table 5d. Each noised feature", caption, header, rows)
