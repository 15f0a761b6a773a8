"""The paper's claims, judged on each dataset and together, under each reading of the paper."""

from typing import NamedTuple

from nsdt.records.record import Record
from nsdt.reports import statistics
from nsdt.reports.paper.results import Results
from nsdt.reports.runs import PAPER_MODELS, model_label, pair_runs, values_of
from nsdt.reports.statistics import MARGIN, ONE_FOLD, ONE_SEED, Interval, Verdict, joint_verdict
from nsdt.reports.table import MISSING, NOT_APPLICABLE, Blank, Cell, Number, Table, count

TOGETHER = "Together"
GNSDT = "gnsdt"


class Reading(NamedTuple):
    """Another way to read the paper than the default: it replaces some runs by a variant."""

    name: str
    phrase: str  # follows a claim
    swaps: dict[str, str]  # each is MODEL or MODEL:VARIANT


LITERAL = Reading(
    "literal",
    "under our literal reading",
    {model: f"{model}:paper_to_the_letter" for model in ("nsdt", GNSDT)},
)
SET_PER_BRANCH = Reading("set per branch", "with a set per branch", {"nsdt": "nsdt:set_per_branch"})
RANDOM_START = Reading(
    "random start",
    "from a random start",
    {GNSDT: "gnsdt:random_start", "gnsdt:no_regularizers": "gnsdt:random_start_no_regularizers"},
)


def _runs(results: Results, dataset: str, name: str) -> list[Record]:
    runs = results.runs(dataset, *name.split(":"))
    if name in SET_PER_BRANCH.swaps.values() and not results.data(dataset).n_categorical:
        return runs or results.runs(dataset, "nsdt")  # without sets, the models are the same
    return runs


class Figure(NamedTuple):
    """The first runs' metric minus the second runs', if any. A claim needs it above `bar`."""

    name: str
    first: str  # MODEL or MODEL:VARIANT
    second: str | None
    bar: float = 0.0
    metric: str | None = None

    def under(self, reading: Reading) -> "Figure":
        return self._replace(
            name=f"{self.name} ({reading.name})",
            first=reading.swaps.get(self.first, self.first),
            second=self.second and reading.swaps.get(self.second, self.second),
        )

    def measure(self, results: Results, dataset: str) -> Interval | Blank:
        runs = _runs(results, dataset, self.first)
        if self.second:
            pairs = pair_runs(runs, _runs(results, dataset, self.second))
            return statistics.metric_difference(pairs, self.metric, results.clean) or MISSING
        if values := values_of(runs, self.metric):
            return statistics.seed_interval(values)
        return NOT_APPLICABLE if runs else MISSING

    def verdict(self, measured: Interval | Blank) -> Verdict:
        return statistics.verdict(measured, self.bar, can_tie=self.bar == 0)

    def cells(self, measured: Interval) -> list[Cell]:
        """The number of fits, the estimate and its interval. A share stays within 0 and 1."""
        ends = measured.ends(4) if self.second else measured.ends(4, within=(0.0, 1.0))
        return [count(measured.n_fits), Number(measured.estimate, digits=4), *ends]


class Claim(NamedTuple):
    name: str
    figures: list[Figure]
    readings: tuple[Reading, ...] = ()
    clauses: tuple[str, ...] = ()  # for the summary, if it holds, fails and (if it can) ties


def _lead(first: str, second: str, bar: float = 0.0) -> Figure:
    return Figure(f"{model_label(first)} − {model_label(second)}", first, second, bar)


def _noise(model: str) -> Figure:
    name = f"{model_label(model)} drop − G-NSDT drop"
    return Figure(name, f"{model}:noise", "gnsdt:noise", metric="noise_drop")


def _validity(bar: float) -> list[Figure]:
    kinds = ("numeric", "categorical")
    return [Figure(f"Valid {kind} nodes", GNSDT, None, bar, f"valid_{kind}") for kind in kinds]


# The paper's sections 4.2 to 4.5. It counts NSDT and G-NSDT as neither traditional nor deep.
TRADITIONAL = ("knn", "dtree", "rforest")
DEEP = ("snn", "autoint", "ft_transformer")
CLAIMS = [
    Claim(
        "NSDT beats DTree",
        [_lead("nsdt", "dtree")],
        (LITERAL, SET_PER_BRANCH),
        (
            "NSDT beats a decision tree",
            "NSDT loses to a decision tree",
            "NSDT only ties with a decision tree",
        ),
    ),
    Claim(
        "G-NSDT beats NSDT",
        [_lead(GNSDT, "nsdt")],
        (LITERAL, SET_PER_BRANCH),
        ("G-NSDT beats NSDT", "G-NSDT loses to NSDT", "G-NSDT only ties with NSDT"),
    ),
    Claim(
        "G-NSDT is on a par with AutoInt and FT-Transformer",
        [_lead(GNSDT, model, -MARGIN) for model in ("autoint", "ft_transformer")],
        (LITERAL,),
        (
            "G-NSDT keeps up with the attention networks",
            "G-NSDT does not keep up with the attention networks",
        ),
    ),
    Claim(
        "Deep models beat KNN, DTree and RForest",
        [_lead(deep, traditional) for traditional in TRADITIONAL for deep in DEEP],
        clauses=(
            "deep models beat the best traditional one",
            "the best traditional model beats a deep one",
            "the best traditional model ties with a deep one",
        ),
    ),
    Claim(
        "Regularizers cost no accuracy",
        [Figure("Regularizers − none", GNSDT, "gnsdt:no_regularizers", -MARGIN)],
        (RANDOM_START,),
        ("the regularizers cost no accuracy", "the regularizers cost accuracy"),
    ),
    *(
        Claim(f"G-NSDT loses less to noise than {model_label(model)}", [_noise(model)])
        for model in TRADITIONAL
    ),
    Claim(
        "G-NSDT loses least to noise",
        [_noise(model) for model in TRADITIONAL],
        clauses=(
            "G-NSDT resists noise better than the traditional models",
            "G-NSDT resists noise worse than the best traditional model",
            "G-NSDT resists noise no better than the best traditional model",
        ),
    ),
    Claim("Over half the nodes are valid", _validity(0.5), (LITERAL,)),
    Claim(
        "Over 90% of the nodes are valid",
        _validity(0.9),
        (LITERAL,),
        ("over 90% of the nodes are valid", "node validity falls below 90%"),
    ),
]


class Judgement(NamedTuple):
    """A claim under one reading. Its keys are the datasets' labels, then Together if several."""

    claim: Claim
    reading: Reading | None
    measured: dict[str, dict[Figure, Interval | Blank]]

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {
            label: joint_verdict(figure.verdict(value) for figure, value in values.items())
            for label, values in self.measured.items()
        }

    @property
    def overall(self) -> Verdict:
        return list(self.verdicts.values())[-1]


def _together(by_dataset: list[Interval | Blank]) -> Interval | Blank:
    """The mean over the datasets to which the figure applies, if none of them lacks runs."""
    if MISSING in by_dataset:
        return MISSING
    intervals = [each for each in by_dataset if isinstance(each, Interval)]
    return statistics.mean_interval(intervals) if intervals else NOT_APPLICABLE


def _judge(results: Results, claim: Claim, reading: Reading | None) -> Judgement:
    figures = [figure.under(reading) if reading else figure for figure in claim.figures]
    measured = {
        results.label(dataset): {figure: figure.measure(results, dataset) for figure in figures}
        for dataset in results.datasets
    }
    if len(measured) > 1:
        measured[TOGETHER] = {f: _together([on[f] for on in measured.values()]) for f in figures}
    return Judgement(claim, reading, measured)


def _was_run(results: Results, claim: Claim, reading: Reading) -> bool:
    names = {name for figure in claim.figures for name in (figure.first, figure.second)}
    needed = {new for old, new in reading.swaps.items() if old in names}
    return needed <= {f"{run.model}:{run.variant}" for run in results.records}


def judge(results: Results) -> list[Judgement]:
    """Judge each claim under the default reading, then under each other one that has runs."""
    own_claims = [
        Claim(f"{model} beats G-NSDT (not in the paper)", [_lead(model, GNSDT)])
        for model in results.node_models
        if model not in PAPER_MODELS
    ]
    return [
        _judge(results, claim, reading)
        for claim in CLAIMS + own_claims
        for reading in (None, *claim.readings)
        if reading is None or _was_run(results, claim, reading)
    ]


def _notes(judgements: list[Judgement]) -> str:
    verdicts = {verdict for each in judgements for verdict in each.verdicts.values()}
    notes = ""
    if TOGETHER in judgements[0].measured:
        notes += f" {TOGETHER} is the mean over these datasets."
    if ONE_SEED in verdicts:
        notes += " One seed gives no interval and no verdict."
    if ONE_FOLD in verdicts:
        notes += " With more than two classes, or an amount, one fold gives no interval."
    return notes


def _describe_readings(results: Results, judgements: list[Judgement]) -> str:
    readings = [each.reading for each in judgements if each.reading]
    text = "NSDT and G-NSDT start from the tree's splits and use quantile bins, both our additions."
    if not readings:
        return f"{text} No other reading of the paper was run."
    if LITERAL in readings:
        text += f" {results.describe_literal_reading()}"
    if SET_PER_BRANCH in readings:
        text += " A set per branch unties the two branches of NSDT's categorical splits."
    return (
        f"{text} The claims on noise, and any other without a second row, were run under one "
        "reading only."
    )


def verdict_table(results: Results, judgements: list[Judgement]) -> Table:
    return results.table(
        "The paper's claims",
        "A claim holds if all its 95% intervals are above their bar, and does not hold if one is "
        f"below. A tie is a difference within ±{MARGIN}; on a par, and no cost, mean at most "
        f"{MARGIN} worse.{_notes(judgements)} {_describe_readings(results, judgements)}",
        ["Claim", *judgements[0].measured],
        [
            [f"… {row.reading.phrase}" if row.reading else row.claim.name, *row.verdicts.values()]
            for row in judgements
        ],
        name="claims",
    )


def interval_table(results: Results, judgements: list[Judgement]) -> Table:
    rows: list[list[Cell]] = []
    for label in judgements[0].measured:
        values = {f: value for each in judgements for f, value in each.measured[label].items()}
        rows += [
            [label, figure.name, *figure.cells(value), Number(figure.bar), figure.verdict(value)]
            for figure, value in values.items()
            if isinstance(value, Interval)
        ]
    return results.table(
        "The intervals behind the verdicts",
        "Differences in balanced accuracy or in relative drop, paired by seed, noise pattern and "
        "test row, with 95% intervals. Validity is a share of G-NSDT's nodes. Fits counts the "
        "seeds, or the noise patterns. A claim needs its figures above the bar. Brackets name a "
        f"reading of the paper other than the default.{_notes(judgements)}",
        ["Dataset", "Figure", "Fits", "Estimate", "Low", "High", "Bar", "Verdict"],
        rows,
        name="intervals",
    )
