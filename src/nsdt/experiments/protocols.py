"""The protocols. Each takes a job and its arguments from configs/protocol/, and lists fits."""

import inspect
import math
import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep
from hydra.errors import HydraException

from nsdt.errors import InputError
from nsdt.experiments.job import Fit, Job, Skip, flatten
from nsdt.experiments.plan import plan_fits
from nsdt.records.record import Trial

TO_THE_LETTER = {"start": "random", "binning": "equal_width"}  # our literal reading of the paper
MAX_DRAWS_PER_TRIAL = 100  # a space may have fewer points than there are trials


class Interval(NamedTuple):
    """A range to draw from. Its values are whole numbers if its ends are."""

    low: Any
    high: Any
    is_log: bool


Space = dict[str, list[Any] | Interval]


def performance(job: Job) -> list[Fit]:
    """Table 2: the model as configured, on the clean data."""
    return [Fit()]


def ablation(
    job: Job,
    *,
    leave_out: list[str],
    leave_out_on: list[str],
    vary_sets_on: Sequence[str] = (),
    tuned: dict[str, Any] | None = None,
) -> list[Fit]:
    """Table 3: the model without its regularizers, and under other readings of the paper."""
    varies_sets = job.dataset_name in vary_sets_on
    literal = Fit("paper_to_the_letter", TO_THE_LETTER, tuned=tuned or {})
    if "set_per_branch" in _regularized_parameters(job):  # NSDT, whose rules share their nodes
        per_branch = Fit("set_per_branch", {"set_per_branch": True})
        return [Fit(), literal, per_branch] if varies_sets else [Fit(), literal]
    fits = [
        Fit(),
        Fit("no_regularizers", {"regularizer_weight": 0.0}),
        Fit("random_start", {"start": "random"}),
        Fit("random_start_no_regularizers", {"start": "random", "regularizer_weight": 0.0}),
        literal,
    ]
    if varies_sets:
        fits.append(Fit("no_set_shift", {"set_shift": 0.0}))
    if job.dataset_name in leave_out_on:
        fits += [Fit(f"without_{name}", {f"regularizers.{name}": 0.0}) for name in leave_out]
    return fits


def _regularized_parameters(job: Job) -> dict[str, Any]:
    parameters: dict[str, Any] = job.estimator().get_params()
    if "regularizer_weight" not in parameters:
        raise Skip("it has no regularizers")
    return parameters


def noise(job: Job, *, feature_share: float, cell_share: float) -> list[Fit]:
    """Tables 4 and 5: the model trained on the clean data, and again on noisy data."""
    shares = {"feature_share": feature_share, "cell_share": cell_share}
    for name, share in shares.items():
        if not isinstance(share, int | float) or not 0 <= share <= 1:
            raise InputError(f"protocol.{name}={share!r}: give a number from 0 to 1")
    return [Fit(), Fit("noise", noise={name: float(share) for name, share in shares.items()})]


def explainability(job: Job) -> list[Fit]:
    """Tables 6 to 8, which are read from Table 2's fit of a model that declares `rules_`."""
    if not any("rules_" in inspect.get_annotations(cls) for cls in type(job.estimator()).__mro__):
        raise Skip("it has no rules to read")
    return [Fit()]


def simplify(job: Job, *, sizes: list[int]) -> list[Fit]:
    """Table 9: a rule model, and the same model simplified to each number of conditions."""
    _check_sizes(sizes, "protocol.sizes")
    if job.estimator().get_params().get("tnorm", "product") != "product":
        raise Skip("only rules that multiply their conditions can be simplified")
    return explainability(job) + [Fit(f"simplified_{n}", simplify_to=n) for n in sizes]


def size(job: Job, *, limits: dict[str, dict[str, Any]]) -> list[Fit]:
    """Accuracy against size: the model under several limits on its rules, leaves or splits."""
    limit = job.entry(limits)
    if limit is None:
        raise Skip(f"protocol.limits has sizes only for {', '.join(limits)}")
    if not isinstance(limit, dict) or not {"argument", "sizes"} <= limit.keys():
        raise InputError(f"protocol.limits.{job.model_name} needs an argument and its sizes")
    _check_sizes(limit["sizes"], f"protocol.limits.{job.model_name}.sizes")
    sized = [Fit(f"size_{n}", {limit["argument"]: n}) for n in limit["sizes"]]
    return [Fit(), *sized] if limit.get("with_default", True) else sized


def _check_sizes(sizes: Any, key: str) -> None:
    if not isinstance(sizes, list) or not all(isinstance(n, int) and n > 0 for n in sizes):
        raise InputError(f"{key}={sizes}: give a list of positive whole numbers")


def sample_size(job: Job, *, percents: list[int]) -> list[Fit]:
    """A learning curve: the same validation and test rows, and fewer training rows."""
    if not isinstance(percents, list) or not all(
        isinstance(p, int) and 0 < p < 100 for p in percents
    ):
        raise InputError(f"protocol.percents={percents}: give a list of whole numbers from 1 to 99")
    return [Fit(), *(Fit(f"rows_{p}_percent", train_share=p / 100) for p in percents)]


def leaderboard(
    job: Job,
    *,
    max_train_rows: int | None,
    max_epochs: int | None,
    settings: dict[str, dict[str, Any]],
    further_entries: dict[str, dict[str, dict[str, Any]]],
) -> list[Fit]:
    """The untuned model without class weights, under the same caps as the other models."""
    for name, cap in {"max_train_rows": max_train_rows, "max_epochs": max_epochs}.items():
        if cap is not None and (not isinstance(cap, int) or cap < 1):
            raise InputError(f"protocol.{name}={cap!r}: give a whole number above 0, or null")
    changes = dict(flatten(job.entry(settings) or {}))
    if "class_weight" in job.model:
        changes["class_weight"] = None  # balanced classes lower the plain accuracy
    with suppress(InputError):  # a model that cannot be built fails in its own run
        if max_epochs and {"max_epochs", "patience"} <= job.estimator().get_params().keys():
            changes["max_epochs"] = max_epochs

    entries = {"leaderboard": changes}
    for name, more in (job.entry(further_entries) or {}).items():
        entries[f"leaderboard_{name}"] = changes | dict(flatten(more))
    return [Fit(name, model, max_train_rows=max_train_rows) for name, model in entries.items()]


def tune(job: Job) -> list[Fit]:
    """Random search over the model's search space. Trials are scored on validation rows only.

    With `search.train_share`, trials train on that share of the rows. Fewer rows favour other
    settings, so once those trials have finished, the list gains two on all rows: the untuned
    model, and the best of the others.
    """
    return _search(job, "tune", {})


def tune_to_the_letter(job: Job) -> list[Fit]:
    """Random search for the ablation's variant `paper_to_the_letter`."""
    _regularized_parameters(job)  # skips the models that have no ablation
    return _search(job, "tune_paper_to_the_letter", TO_THE_LETTER)


def _search(job: Job, variant: str, fixed: dict[str, Any]) -> list[Fit]:
    if not job.search.get("space"):
        raise Skip(f"it declares no search space in search/{job.model_name}.yaml")
    n_trials = job.search.get("n_trials")
    if not isinstance(n_trials, int) or n_trials < 1:
        raise InputError(f"search.n_trials={n_trials!r}: give a whole number of at least 1")
    share = job.search.get("train_share", 1.0)
    if not isinstance(share, int | float) or not 0 < share <= 1:
        raise InputError(f"search.train_share={share!r}: give a number above 0 and at most 1")
    space = {name: _read_values(name, values) for name, values in flatten(job.search["space"])}

    untuned = {name: value for name, value in flatten(job.model) if name in space}
    trials = []
    for number, point in enumerate(_draw(space, untuned, n_trials)):
        changes = fixed if number == 0 else point | fixed
        trial = Trial(number=number, values=point)
        trials.append(Fit(variant, changes, train_share=share, trial=trial))
    if share < 1:
        trials += [replace(fit, train_share=1.0) for fit in _finalists(job, trials)]
    return trials


def _finalists(job: Job, trials: list[Fit]) -> list[Fit]:
    """Return the untuned trial and the best other one, or nothing while a trial is unfinished."""
    scores = []
    for run in plan_fits(job, trials):
        record = run.existing_record()
        if record is None:
            return []
        _, score = record.metrics.val.main()
        scores.append(-math.inf if score is None else score)
    if len(trials) == 1:
        return trials
    best = max(range(1, len(trials)), key=lambda number: scores[number])
    return [trials[0], trials[best]]


def _read_values(name: str, values: Any) -> list[Any] | Interval:
    """Read a list, or a range in the syntax of Hydra's command line."""
    if isinstance(values, list) and values:
        return values
    with suppress(HydraException):
        override = OverridesParser.create().parse_override(f"value={values}")
        if isinstance(sweep := override.value(), IntervalSweep):
            interval = Interval(sweep.start, sweep.end, "log" in sweep.tags)
            if (0 if interval.is_log else -math.inf) < interval.low < interval.high:
                return interval
        elif override.is_discrete_sweep() and (listed := list(override.sweep_iterator())):
            return listed
    raise InputError(
        f"search.space.{name}={values!r}: give a list of values, range(8,65), interval(0,0.5), "
        "or tag(log,interval(0.001,0.1))"
    )


def _draw(space: Space, first: dict[str, Any], n: int) -> list[dict[str, Any]]:
    """Return `first`, then distinct random points. A larger `n` keeps the earlier points."""
    rng = random.Random(0)  # random() is the one method whose sequence Python promises to keep
    trials = [first]
    for _ in range(MAX_DRAWS_PER_TRIAL * n):
        if len(trials) == n:
            break
        point = {name: _quantile(space[name], rng.random()) for name in sorted(space)}
        if point not in trials:
            trials.append(point)
    return trials


def _quantile(values: list[Any] | Interval, share: float) -> Any:
    """Return the value that lies at this share of the list or the interval.

    >>> _quantile(_read_values("rate", "tag(log,interval(0.001,0.1))"), 0.5)
    0.01
    """
    if isinstance(values, list):
        return values[int(share * len(values))]
    low, high, is_log = values
    value = low * (high / low) ** share if is_log else low + share * (high - low)
    # Rounded, so that a trial's key does not depend on the platform's last bit.
    return round(value) if isinstance(low, int) else float(f"{value:.6g}")
