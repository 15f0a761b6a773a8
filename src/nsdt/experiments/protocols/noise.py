"""Tables 4 and 5: the model trained on the clean data, and trained again on noisy data."""

from nsdt.errors import InputError
from nsdt.experiments.job import Fit, Job


def fits(job: Job, *, feature_share: float, cell_share: float) -> list[Fit]:
    """List the default fit and the fit with noise. The shares are those of `add_noise`."""
    shares = {"feature_share": feature_share, "cell_share": cell_share}
    for name, share in shares.items():
        if not isinstance(share, int | float) or not 0 <= share <= 1:
            raise InputError(f"protocol.{name}={share!r}: give a number from 0 to 1")
    return [Fit(), Fit("noise", noise={name: float(share) for name, share in shares.items()})]
