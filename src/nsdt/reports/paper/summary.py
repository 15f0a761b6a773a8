"""The two sentences that open the report: what the runs confirm, and what they do not."""

from collections.abc import Sequence

from nsdt.reports.paper.claims import LITERAL, Judgement
from nsdt.reports.paper.results import Results
from nsdt.reports.paper.values import PAPER_DATASETS
from nsdt.reports.statistics import FAILS, HOLDS, ONE_FOLD, ONE_SEED, TIE, UNDECIDED

DECIDED = (HOLDS, FAILS, TIE)  # in the order of a claim's clauses
JUDGED = (*DECIDED, UNDECIDED)
BUDGETS = {
    "cpu": "at a reduced training budget",
    "paper": "with full-size networks",
    "smoke": "with barely trained models",
}
NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven")
MAX_NAMED_DATASETS = 3


def _listed(items: Sequence[str], word: str = "and") -> str:
    """Join items as in a sentence.

    >>> _listed("a"), _listed("ab"), _listed("abc", "or")
    ('a', 'a and b', 'a, b, or c')
    """
    if len(items) <= 2:
        return f" {word} ".join(items)
    return f"{', '.join(items[:-1])}, {word} {items[-1]}"


def _scope(results: Results) -> str:
    """The datasets, which of them are samples, and the budget."""
    datasets = results.datasets
    where = _listed([results.label(dataset) for dataset in datasets])
    if len(datasets) > MAX_NAMED_DATASETS:
        is_papers = datasets == list(PAPER_DATASETS)
        where = "the paper's four datasets" if is_papers else f"{len(datasets)} datasets"
        if samples := [PAPER_DATASETS.get(d, d) for d in datasets if results.data(d).partial]:
            where += f" ({_listed(samples)} as {'samples' if len(samples) > 1 else 'a sample'})"
    budget = BUDGETS.get(results.budget, f"at the {results.budget} budget")
    return f"{'Averaged over' if len(datasets) > 1 else 'On'} {where}, {budget}"


def _clause(judgement: Judgement) -> str:
    """State a decided claim. One that holds on average names the datasets where it fails."""
    clause = judgement.claim.clauses[DECIDED.index(judgement.overall)]
    exceptions = [label for label, verdict in judgement.verdicts.items() if verdict == FAILS]
    if judgement.overall == HOLDS and exceptions:
        clause += f" except on {_listed(exceptions)}"
    return clause


def _findings(judgements: list[Judgement]) -> str:
    """State the decided claims, then the undecided ones."""
    decided = [_clause(each) for each in judgements if each.overall in DECIDED]
    undecided = [each.claim.clauses[0] for each in judgements if each.overall == UNDECIDED]
    if not undecided:
        return _listed(decided)
    start = f"{', '.join(decided)}, and " if decided else ""
    return f"{start}it is undecided whether {_listed(undecided, 'or')}"


def _other_readings(judgements: list[Judgement]) -> list[str]:
    """For each reading, the verdicts that it changes."""
    default = {each.claim.name: each.overall for each in judgements if not each.reading}
    changed: dict[str, list[Judgement]] = {}
    for each in judgements:
        if each.reading and each.overall in JUDGED and each.overall != default[each.claim.name]:
            phrase = each.reading.phrase
            if each.reading is LITERAL:
                phrase += " of the paper (a random start and equal-width bins)"
            changed.setdefault(phrase, []).append(each)
    return [f"{phrase}, {_findings(same)}{_cause(same)}" for phrase, same in changed.items()]


def _cause(judgements: list[Judgement]) -> str:
    """Name the datasets behind claims that all fail on average, unless they fail on every one."""
    datasets = list(judgements[0].verdicts)[:-1]
    failing = [d for d in datasets if any(each.verdicts[d] == FAILS for each in judgements)]
    if all(each.overall == FAILS for each in judgements) and 0 < len(failing) < len(datasets):
        return f", mainly because of {_listed(failing)}"
    return ""


def summarize(results: Results, judgements: list[Judgement]) -> str:
    """Two sentences of plain text, from the verdicts of the last column."""
    judgements = [each for each in judgements if each.claim.clauses]
    claims = [each for each in judgements if not each.reading]
    overall = [each.overall for each in claims]
    if not any(verdict in JUDGED for verdict in overall):
        need = "runs of the models that it compares, on every dataset"
        if ONE_SEED in overall or ONE_FOLD in overall:
            need = "at least two seeds" if ONE_SEED in overall else "at least two folds"
        return (
            f"{_scope(results)}, these runs are too few to judge the paper's claims. "
            f"A verdict needs {need}."
        )

    confirmed = [_clause(each) for each in claims if each.overall == HOLDS]
    first = f"that {_listed(confirmed)}" if confirmed else "none of the paper's claims"
    parts = [_findings([each for each in claims if each.overall != HOLDS])]
    parts = [part for part in (*parts, *_other_readings(judgements)) if part]
    gaps = []
    if n_unjudged := sum(verdict not in JUDGED for verdict in overall):
        gaps.append(f"{NUMBERS[n_unjudged]} of the {NUMBERS[len(claims)]} claims")
    if not any(each.reading is LITERAL and each.overall in JUDGED for each in judgements):
        gaps.append("our literal reading of the paper")
    if gaps:
        parts.append(f"there are too few runs to judge {_listed(gaps, 'or')}")
    second = "; ".join(parts)
    if not second:
        second = "No other reading of the paper that was run changes this"
    elif confirmed:
        second = f"But {second}"
    return f"{_scope(results)}, these runs confirm {first}. {second[0].upper()}{second[1:]}."
