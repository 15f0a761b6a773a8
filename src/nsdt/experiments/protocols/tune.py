"""Random search over the model's search space. Trials are scored on validation rows only."""

import math
import random
from dataclasses import replace
from typing import Any

from nsdt.errors import InputError
from nsdt.experiments.job import Fit, Job, Skip, flatten
from nsdt.experiments.plan import plan_fits
from nsdt.experiments.protocols.ablation import TO_THE_LETTER
from nsdt.records.record import Trial


def fits(job: Job) -> list[Fit]:
    """List the trials. With `search.train_share`, they train on that share of the rows.

    Fewer rows favour other settings than all rows do. So once the trials on a subsample have
    finished, the list gains two on all rows: the untuned model, and the best of the others.
    """
    return _search(job, "tune", {})


def fits_to_the_letter(job: Job) -> list[Fit]:
    """List the trials of the ablation's variant `paper_to_the_letter`."""
    if not job.model["_target_"].endswith(".GNSDTClassifier"):
        raise Skip("only G-NSDT has this variant")
    return _search(job, "tune_paper_to_the_letter", TO_THE_LETTER)


def _search(job: Job, variant: str, fixed: dict[str, Any]) -> list[Fit]:
    if not job.search:
        raise Skip(f"it declares no search space in search/{job.model_name}.yaml")
    n_trials = job.search.get("n_trials")
    if not isinstance(n_trials, int) or n_trials < 1:
        raise InputError(f"search.n_trials={n_trials!r}: give a whole number of at least 1")
    share = job.search.get("train_share", 1.0)
    if not isinstance(share, int | float) or not 0 < share <= 1:
        raise InputError(f"search.train_share={share!r}: give a number above 0 and at most 1")
    space = dict(flatten(job.search.get("space") or {}))
    for name, values in space.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"search.space.{name}={values!r}: give a list of values")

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


def _draw(space: dict[str, list[Any]], first: dict[str, Any], n: int) -> list[dict[str, Any]]:
    """Return `first`, then distinct points of the space. A larger n only adds to the list."""
    rng = random.Random(0)
    n_points = math.prod(map(len, space.values()))
    trials = [first]
    seen: set[tuple[int, ...]] = set()
    while len(trials) < n and len(seen) < n_points:
        # random() is the one method whose sequence Python promises to keep.
        indices = {name: int(rng.random() * len(space[name])) for name in sorted(space)}
        seen.add(tuple(indices.values()))
        values = {name: space[name][index] for name, index in indices.items()}
        if values not in trials:
            trials.append(values)
    return trials
