"""Table 2: the model as configured, on the clean data."""

from nsdt.experiments.job import Fit, Job


def fits(job: Job) -> list[Fit]:
    """List the default fit alone."""
    return [Fit()]
