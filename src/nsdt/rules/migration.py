"""The earlier versions of the model file. No other module knows them."""

from typing import Any


def migrated(document: dict[str, Any], version: int) -> dict[str, Any]:
    """Return the contents of a current file that scores the same. The notes stay as they are."""
    for step in (_from_version_1, _from_version_2)[version - 1 :]:
        document = step(document)
    return document


def _from_version_2(document: dict[str, Any]) -> dict[str, Any]:
    """Version 2 recorded that a fit had row weights, but not their name."""
    refitting = {**document.get("refitting", {})}
    name = "sample_weight" if refitting.pop("has_sample_weight", False) else None
    return document | {"refitting": refitting, "sample_weight": name}


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had only two classes, and kept its settings among its notes."""
    notes = document["notes"]
    reading, shares = notes.get("reading", {}), notes.get("training_shares", {})
    codes = reading.get("missing", {})

    def with_format(column: dict[str, Any]) -> dict[str, Any]:
        cell_format = {"missing_codes": codes.get(column["name"], []), "is_recorded": False}
        if column["type"] == "numeric":  # only the flags that the user gave were noted
            setting = "day_first" if column.get("is_date") else "decimal"
            cell_format[setting] = reading.get(setting)
        return column | {"cell_format": cell_format, "shares": shares.get(column["name"], [])}

    refitting = {**notes.get("refitting", {})}
    refitting["class_weights"] = [1.0, refitting.pop("class_ratio", 1.0)]
    return document | {
        "objective": "logistic",
        "columns": [with_format(column) for column in document["columns"]],
        "target_missing_codes": codes.get(document["target"], []),
        "refitting": refitting,
    }
