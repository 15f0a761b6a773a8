"""Reading version 1 of the model file, which kept its settings among its notes."""

from typing import Any


def from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of a version 2 file that scores the same. The notes stay as they are."""
    notes = document["notes"]
    reading, shares = notes.get("reading", {}), notes.get("training_shares", {})
    codes = reading.get("missing", {})

    def migrated(column: dict[str, Any]) -> dict[str, Any]:
        cell_format = {"missing_codes": codes.get(column["name"], []), "is_recorded": False}
        if column["type"] == "numeric":  # only the flags that the user gave were noted
            setting = "day_first" if column.get("is_date") else "decimal"
            cell_format[setting] = reading.get(setting)
        return column | {"cell_format": cell_format, "shares": shares.get(column["name"], [])}

    refitting = {**notes.get("refitting", {})}
    refitting["class_weights"] = [1.0, refitting.pop("class_ratio", 1.0)]
    return document | {
        "objective": "logistic",
        "columns": [migrated(column) for column in document["columns"]],
        "target_missing_codes": codes.get(document["target"], []),
        "refitting": refitting,
    }
