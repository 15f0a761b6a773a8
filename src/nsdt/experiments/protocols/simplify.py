"""Table 9: a rule model, and the same model simplified on its training rows."""

from nsdt.errors import InputError
from nsdt.experiments.job import Fit, Job
from nsdt.experiments.protocols import explainability


def fits(job: Job, *, sizes: list[int]) -> list[Fit]:
    """List the full model, and one simplified model for each total number of conditions."""
    if not isinstance(sizes, list) or not all(isinstance(size, int) and size > 0 for size in sizes):
        raise InputError(f"protocol.sizes={sizes}: give a list of positive whole numbers")
    simplified = [Fit(f"simplified_{size}", simplify_to=size) for size in sizes]
    return explainability.fits(job) + simplified
