import pytest

from nsdt.reports.paper.claims import CLAIMS, TRADITIONAL, judge
from nsdt.reports.paper.results import Results
from nsdt.reports.paper.summary import summarize
from nsdt.reports.runs import PAPER_MODELS
from tests.reports.made_up import record

TABLE_2 = dict(zip(PAPER_MODELS, (0.6, 0.6, 0.6, 0.7, 0.7, 0.7, 0.7, 0.8), strict=True))
ABLATION = {"gnsdt:no_regularizers": 0.8, "gnsdt:paper_to_the_letter": 0.8}
NOISE = {"gnsdt:noise": 0.8} | {f"{model}:noise": 0.5 for model in TRADITIONAL}
AS_IN_THE_PAPER = TABLE_2 | ABLATION | NOISE


def runs(scores, dataset="credit", seeds=(0, 1), **changes):
    changes = {"validity": (0.95, None)} | changes
    return [
        record(dataset, *name.split(":"), seed=seed, accuracy=score, **changes)
        for name, score in scores.items()
        for seed in seeds
    ]


def summary(records):
    results = Results(records)
    return summarize(results, judge(results))


def test_everything_holds():
    assert summary(runs(AS_IN_THE_PAPER)) == (
        "On Credit, at a reduced training budget, these runs confirm that NSDT beats a decision "
        "tree, G-NSDT beats NSDT, G-NSDT keeps up with the attention networks, deep models beat "
        "the best traditional one, the regularizers cost no accuracy, G-NSDT resists noise better "
        "than the traditional models, and over 90% of the nodes are valid. No other reading of "
        "the paper that was run changes this."
    )


def test_failures_ties_undecided_claims_and_readings_are_in_the_second_sentence():
    scores = AS_IN_THE_PAPER | {"nsdt": 0.8, "gnsdt:no_regularizers": 0.9}
    del scores["snn"]
    records = runs(scores | {"nsdt:paper_to_the_letter": 0.5})
    records += runs({"snn": 0.5}, seeds=[0]) + runs({"snn": 0.7}, seeds=[1])
    first, second = summary(records).split(". ")
    assert not any(words in first for words in ("beats NSDT", "regularizers", "deep"))
    assert second == (
        "But G-NSDT only ties with NSDT, the regularizers cost accuracy, and it is undecided "
        "whether deep models beat the best traditional one; under our literal reading of the paper "
        "(a random start and equal-width bins), NSDT loses to a decision tree and G-NSDT beats "
        "NSDT."
    )


def test_samples_the_budget_exceptions_and_missing_runs_are_named():
    records = []
    for dataset in ("higgs", "census", "credit", "insurance"):
        scores = TABLE_2 | ({"dtree": 0.75} if dataset == "census" else {})
        records += runs(scores, dataset, budget="paper", data={"partial": dataset == "higgs"})
    text = summary(records)
    assert text.startswith(
        "Averaged over the paper's four datasets (Higgs as a sample), with full-size networks, "
        "these runs confirm that NSDT beats a decision tree except on Census, G-NSDT beats NSDT, "
    )
    assert text.endswith(
        ". But there are too few runs to judge two of the seven claims or our literal reading of "
        "the paper."
    )


def test_nothing_holds():
    records = runs({"nsdt": 0.6, "dtree": 0.7}, "toy", budget="smoke", data={"generated": True})
    assert summary(records).startswith(
        "On toy (generated), with barely trained models, these runs confirm none of the paper's "
        "claims. NSDT loses to a decision tree; there are too few runs to judge six of the seven"
    )


@pytest.mark.parametrize(
    ("scores", "seeds", "need"),
    [(AS_IN_THE_PAPER, [0], "at least two seeds"), ({"knn": 0.6}, [0, 1], "runs of the models")],
)
def test_no_verdict(scores, seeds, need):
    text = summary(runs(scores, seeds=seeds))
    assert f"too few to judge the paper's claims. A verdict needs {need}" in text


def test_a_claim_in_the_summary_has_a_clause_for_each_verdict_that_it_can_get():
    for claim in CLAIMS:
        can_tie = any(figure.bar == 0 for figure in claim.figures)
        assert len(claim.clauses) in (0, 2 + can_tie)


def test_a_reading_that_fails_on_average_names_the_dataset_behind_it():
    records = runs(AS_IN_THE_PAPER | {"nsdt:paper_to_the_letter": 0.7}, "census")
    records += runs(AS_IN_THE_PAPER | {"nsdt:paper_to_the_letter": 0.3}, "credit")
    assert summary(records).endswith("NSDT loses to a decision tree, mainly because of Credit.")
