"""Random search over the model's declared space. Trials are scored on validation rows only."""

import math
import random
from typing import Any

from nsdt.errors import InputError
from nsdt.experiments.job import Fit, Job, Skip, flatten
from nsdt.records.record import Trial


def fits(job: Job) -> list[Fit]:
    if not job.search:
        raise Skip(f"it declares no search space in search/{job.model_name}.yaml")
    n_trials, space = job.search.get("n_trials"), dict(flatten(job.search.get("space") or {}))
    if not isinstance(n_trials, int) or n_trials < 1:
        raise InputError(f"search.n_trials={n_trials!r}: give a whole number of at least 1")
    for name, values in space.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"search.space.{name}={values!r}: give a list of values")
    untuned = {name: value for name, value in flatten(job.model) if name in space}
    return [
        Fit("tune", values if number else {}, trial=Trial(number=number, values=values))
        for number, values in enumerate(_draw(space, untuned, n_trials))
    ]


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
