"""A learning curve: the same validation and test rows, and fewer training rows."""

from nsdt.errors import InputError
from nsdt.experiments.job import Fit, Job


def fits(job: Job, *, percents: list[int]) -> list[Fit]:
    """List the default fit, and one fit for each percentage of the training rows."""
    if not isinstance(percents, list) or not all(
        isinstance(p, int) and 0 < p < 100 for p in percents
    ):
        raise InputError(f"protocol.percents={percents}: give a list of whole numbers from 1 to 99")
    return [Fit(), *(Fit(f"rows_{p}_percent", train_share=p / 100) for p in percents)]
