"""Table 3: G-NSDT from both starts, with and without its regularizers."""

from nsdt.reports.paper import values as paper
from nsdt.reports.paper.explainability import validity_cells
from nsdt.reports.results import Results, known_first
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


def _variants(results: Results, dataset: str) -> list[str]:
    """Leaving out each regularizer is costly, so only datasets that began it list it."""
    usual = [f"without_{name}" for name in REGULARIZERS]
    held = [
        run.variant
        for run in results.records
        if (run.dataset, run.model) == (dataset, "gnsdt") and run.variant.startswith("without_")
    ]
    return [*VARIANTS, *(known_first(usual + held, usual) if held else ())]


def _printed_accuracy(dataset: str, variant: str) -> float | None:
    if variant.endswith("no_regularizers"):
        return paper.ACCURACY_WITHOUT_REGULARIZERS.get(dataset)
    return paper.ACCURACY.get((dataset, "gnsdt")) if variant in VARIANTS else None


def ablation_table(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for dataset in results.datasets if any(r.model == "gnsdt" for r in results.records) else ():
        variants = _variants(results, dataset)
        scores = bold_best([results.accuracy(dataset, "gnsdt", variant) for variant in variants])
        for variant, score in zip(variants, scores, strict=True):
            printed = number(_printed_accuracy(dataset, variant))
            rows.append(
                [
                    results.label(dataset),
                    VARIANTS.get(variant, variant.replace("without_", "Tree start, no ", 1)),
                    score,
                    *validity_cells(results, dataset, "gnsdt", variant),
                    printed,
                    difference(score, printed),
                    if_present(results.published.accuracy(dataset, "gnsdt", variant)),
                ]
            )
    return results.table(
        "table3",
        "Table 3. G-NSDT with and without its regularizers",
        "Balanced accuracy on the test rows, the best in bold, and the share of valid nodes: "
        "mean ± standard deviation over seeds. The tree start, the default here, makes each "
        "node a soft copy of its split, in order before any training. The paper describes no such "
        "step; to the letter, it is a random start with equal-width bins.",
        [
            *["Dataset", "Variant", "Accuracy", "Valid numeric %", "Valid categorical %"],
            *["Paper", "Difference", "Published"],
        ],
        rows,
    )
