"""Accuracy against size: the same model under several limits on its rules, leaves or splits."""

from typing import Any

from nsdt.errors import InputError
from nsdt.experiments.job import Fit, Job, Skip


def fits(job: Job, *, limits: dict[str, dict[str, Any]]) -> list[Fit]:
    """List one fit for each size. configs/protocol/size.yaml shows the form of `limits`."""
    if job.model_name not in limits:
        raise Skip(f"protocol.limits has sizes only for {', '.join(limits)}")
    limit = limits[job.model_name]
    if not isinstance(limit, dict) or not {"argument", "sizes"} <= limit.keys():
        raise InputError(f"protocol.limits.{job.model_name} needs an argument and its sizes")
    sizes = limit["sizes"]
    if not isinstance(sizes, list) or not all(isinstance(size, int) and size > 0 for size in sizes):
        raise InputError(
            f"protocol.limits.{job.model_name}.sizes={sizes}: give a list of positive whole numbers"
        )
    sized = [Fit(f"size_{size}", {limit["argument"]: size}) for size in sizes]
    return [Fit(), *sized] if limit.get("with_default", True) else sized
