"""The leaderboard: an untuned model without class weights, under the same caps as the others."""

from typing import Any

from nsdt.errors import InputError
from nsdt.experiments.job import Fit, Job, flatten
from nsdt.experiments.plan import load_dataset


def fits(
    job: Job,
    *,
    max_train_rows: int | None,
    max_epochs: int | None,
    settings: dict[str, dict[str, Any]],
    further_entries: dict[str, dict[str, dict[str, Any]]],
) -> list[Fit]:
    """List the model's entries. configs/protocol/leaderboard.yaml has the arguments."""
    for name, cap in {"max_train_rows": max_train_rows, "max_epochs": max_epochs}.items():
        if cap is not None and (not isinstance(cap, int) or cap < 1):
            raise InputError(f"protocol.{name}={cap!r}: give a whole number above 0, or null")
    changes = dict(flatten(settings.get(job.model_name, {})))
    if "class_weight" in job.model and load_dataset(job).task != "regression":
        changes["class_weight"] = None  # balanced classes cost plain accuracy
    is_network = {"max_epochs", "patience"} <= job.model.keys()
    if is_network and max_epochs is not None:
        changes["max_epochs"] = max_epochs

    entries = {"leaderboard": changes}
    for name, more in further_entries.get(job.model_name, {}).items():
        entries[f"leaderboard_{name}"] = changes | dict(flatten(more))
    return [Fit(name, model, max_train_rows=max_train_rows) for name, model in entries.items()]
