"""Table 3: G-NSDT from both starts, with and without its regularizers; and the set variants."""

from nsdt.reports.labels import known_first
from nsdt.reports.paper.explainability import validity_cells
from nsdt.reports.paper.results import Results
from nsdt.reports.paper.values import PAPER_ACCURACY, PAPER_ACCURACY_WITHOUT_REGULARIZERS
from nsdt.reports.table import Cell, Table, bold_best, difference, if_present, number

VARIANTS = {
    "default": "Tree start",
    "no_regularizers": "Tree start, no regularizers",
    "random_start": "Random start",
    "random_start_no_regularizers": "Random start, no regularizers",
    "paper_to_the_letter": "Paper to the letter",
}
REGULARIZERS = (
    "reflexivity",
    "antisymmetry",
    "transitivity",
    "ranking",
    "monotonicity",
    "consistency",
    "inclusiveness",
)
NSDT_VARIANTS = {
    "default": "NSDT, one set per split",
    "set_per_branch": "NSDT, one set per branch",
}


def _gnsdt_variants(results: Results, dataset: str) -> dict[str, str]:
    """The labels of G-NSDT's rows, by variant."""
    labels = dict(VARIANTS)
    if results.runs(dataset, "gnsdt", "no_set_shift"):
        labels["no_set_shift"] = "Tree start, no set shift"
    # Leaving out each regularizer is slow, so only datasets with such a run list them.
    usual = [f"without_{name}" for name in REGULARIZERS]
    present = [
        variant
        for variant in results.variants("gnsdt")
        if variant.startswith("without_") and results.runs(dataset, "gnsdt", variant)
    ]
    if present:
        for variant in known_first(usual + present, usual):
            labels[variant] = f"Tree start, no {variant.removeprefix('without_')}"
    return labels


def _paper_accuracy(dataset: str, model: str, variant: str) -> float | None:
    if variant.endswith("no_regularizers"):
        return PAPER_ACCURACY_WITHOUT_REGULARIZERS.get(dataset)
    return PAPER_ACCURACY.get((dataset, model)) if variant in VARIANTS else None


def _rows(results: Results, dataset: str, model: str, labels: dict[str, str]) -> list[list[Cell]]:
    scores = [results.score(dataset, model, variant) for variant in labels]
    if model == "gnsdt":
        scores = bold_best(scores)
    rows: list[list[Cell]] = []
    for (variant, label), score in zip(labels.items(), scores, strict=True):
        in_paper = number(_paper_accuracy(dataset, model, variant))
        rows.append(
            [
                results.label(dataset),
                label,
                score,
                *validity_cells(results, dataset, model, variant),
                in_paper,
                difference(score, in_paper),
                if_present(results.published.score(dataset, model, variant)),
            ]
        )
    return rows


def ablation_table(results: Results) -> Table:
    rows = []
    for dataset in results.datasets:
        if results.variants("gnsdt"):
            rows += _rows(results, dataset, "gnsdt", _gnsdt_variants(results, dataset))
        if results.runs(dataset, "nsdt", "set_per_branch"):
            rows += _rows(results, dataset, "nsdt", NSDT_VARIANTS)
    caption = (
        "Balanced accuracy on the test rows, G-NSDT's best in bold, and the share of valid nodes: "
        "mean ± standard deviation over seeds. The tree start, the default here, makes each "
        "node a soft copy of its split, valid before any training. The paper describes no such "
        "step; to the letter, it is a random start with equal-width bins."
    )
    if "no_set_shift" in results.variants("gnsdt"):
        caption += " The set shift, which makes sets start a little too true, is our addition too."
    if "set_per_branch" in results.variants("nsdt"):
        caption += " The paper's NSDT has one set per split, shared by its two branches."
    return results.table(
        "table3",
        "Table 3. G-NSDT with and without its regularizers",
        caption,
        [
            *["Dataset", "Variant", "Accuracy", "Valid numeric %", "Valid categorical %"],
            *["Paper", "Difference", "Published"],
        ],
        rows,
    )
