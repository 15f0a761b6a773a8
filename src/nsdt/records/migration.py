"""Reading the records of earlier releases. No other module knows their formats.

Format 1 is that of release ea1474b, and format 2 that of release e069679.
"""

import hashlib
from typing import Any

from pydantic_core import to_json

from nsdt.records.record import FORMAT_VERSION

# The arguments that NSDT and G-NSDT gained after records were released, each with the value that
# behaves as before. List a new argument here, and finished runs stay finished.
_LATER_ARGUMENTS = {
    "set_per_branch": False,
    "set_shift": 2.0,
    "tnorm": "product",
    "operator": "mlp",
    "leaves_per_tree": 4,
}
# The names of the fields that format 2 added, by the part of the record that holds them.
_LATER_SCORES = ("accuracy", "r2", "deviance_explained", "full_model_agreement")
_ADDED_IN_2 = {
    "": ("fold", "size", "best_epoch"),
    "data": ("source", "task", "max_train_rows"),
    "noise": ("seed",),
    "val": _LATER_SCORES,
    "test": _LATER_SCORES,
    "rules": ("file_required",),
}


def migrate(content: dict[str, Any]) -> dict[str, Any]:
    """Return a stored record's content in the current format, with today's settings."""
    version, settings = content["format_version"], content["settings"]
    record: dict[str, Any] = content | {
        "format_version": FORMAT_VERSION,
        "settings": current_settings(settings),
    }
    if version < 2:
        if content.get("noise"):
            record["noise"] = {"seed": content["seed"], **content["noise"]}
        if content["variant"].startswith("rows_"):  # of protocol=sample_size
            record["data"] = content["data"] | {"max_train_rows": content["data"]["n_train"]}
    if version < 3:
        record["superseded"] = _class_name(settings).startswith("RampRules")
        record["has_network"] = bool(content["history"]) and not record["superseded"]
        as_format_1 = _without_added_fields(content | {"format_version": 1})
        record["wandb_revision"] = hashlib.sha256(to_json(as_format_1)).hexdigest()[:16]
    if "set_per_branch" not in record["settings"]:
        overrides = content["overrides"].items()
        record["overrides"] = {k: v for k, v in overrides if k != "model.set_per_branch"}
    return record


def current_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Fill in the arguments that a model has gained, and drop those that it has lost."""
    if not _is_nsdt(settings):
        return settings
    filled = settings | {k: v for k, v in _LATER_ARGUMENTS.items() if k not in settings}
    name = _class_name(settings)
    is_given = "set_per_branch" in settings and not name.startswith("GNSDT")
    if not is_given and not name.startswith("NSDT"):  # it never had an effect on G-NSDT
        del filled["set_per_branch"]
    return filled


def essential_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Leave out the later arguments that have their neutral values.

    A hash of the result is the same before and after a model gains an argument.
    """
    if not _is_nsdt(settings):
        return settings
    neutral = list(_LATER_ARGUMENTS.items())
    if _class_name(settings) == "GNSDTRegressor":  # it was first released with this argument
        neutral.remove(("set_shift", 2.0))
    return {k: v for k, v in current_settings(settings).items() if (k, v) not in neutral}


def _is_nsdt(settings: dict[str, Any]) -> bool:
    """Recognize the model by its arguments, which a user's subclass has too."""
    return {"regularizer_weight", "d_embedding"} <= settings.keys()


def _class_name(settings: dict[str, Any]) -> str:
    """The name of the model's class, or "" if the class is not one of ours."""
    target = str(settings.get("_target_"))
    return target.rpartition(".")[2] if target.startswith("nsdt.") else ""


def _without_added_fields(part: dict[str, Any], name: str = "") -> dict[str, Any]:
    """Formats 1 and 2 both made a run's W&B revision from the fields of format 1."""
    kept = {key: value for key, value in part.items() if key not in _ADDED_IN_2.get(name, ())}
    for key in kept.keys() & {*_ADDED_IN_2, "metrics"}:
        if kept[key] is not None:
            kept[key] = _without_added_fields(kept[key], key)
    return kept
