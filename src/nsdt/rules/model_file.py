"""The JSON file of a RuleSet. docs/model-file.md describes it."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from nsdt.atomic import write_text
from nsdt.errors import InputError
from nsdt.limits import MAX_COLUMNS, MAX_MODEL_BYTES, MAX_RULES, check_limit
from nsdt.rules.rule import Rule
from nsdt.tabular.columns import Column

FORMAT = "nsdt-rules"
FORMAT_VERSION = 1

Label = bool | int | float | str


class _Header(BaseModel):
    format: str
    format_version: int


class _Contents(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    target: str
    labels: tuple[Label, Label]
    intercept: float
    notes: dict[str, Any]
    columns: tuple[Annotated[Column, Field(discriminator="type")], ...] = Field(
        min_length=1, max_length=MAX_COLUMNS
    )
    rules: tuple[Rule, ...] = Field(max_length=MAX_RULES)

    @field_validator("labels")
    @classmethod
    def _two_labels(cls, labels: tuple[Label, Label]) -> tuple[Label, Label]:
        if labels[0] == labels[1] or type(labels[0]) is not type(labels[1]):
            raise ValueError("the labels must be different values of one type")
        return labels

    @field_validator("columns")
    @classmethod
    def _distinct_names(cls, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        if len({column.name for column in columns}) < len(columns):
            raise ValueError("two columns have the same name")
        return columns

    @field_validator("rules", mode="before")
    @classmethod
    def _link_columns(cls, rules: Any, info: Any) -> Any:
        """The file names a condition's column; in memory, the condition holds the column."""
        columns = {column.name: column for column in info.data.get("columns", ())}
        try:
            for rule in rules:
                for condition in rule["conditions"]:
                    condition["column"] = columns[condition["column"]]
        except (KeyError, TypeError):
            raise ValueError("each needs conditions that name one of the columns") from None
        return rules


def write(path: str | os.PathLike[str], fields: dict[str, Any]) -> None:
    contents = _Contents.model_construct(**fields).model_dump(mode="json", warnings=False)
    for rule in contents["rules"]:
        for condition in rule["conditions"]:
            condition["column"] = condition["column"]["name"]
    document = {"format": FORMAT, "format_version": FORMAT_VERSION, **contents}
    write_text(path, json.dumps(document, ensure_ascii=False, allow_nan=False) + "\n")


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    path = Path(path)
    check_limit(path.stat().st_size, MAX_MODEL_BYTES, "bytes", f"is {path} a model file?")
    try:
        document = json.loads(path.read_bytes())
        header = _Header.model_validate(document)
    except (ValueError, RecursionError):
        header = None
    if header is None or header.format != FORMAT:
        raise InputError(f"{path} is damaged or not an nsdt model file; restore it or fit again")
    if header.format_version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {header.format_version}, and this nsdt reads version "
            f"{FORMAT_VERSION}; upgrade nsdt"
        )
    del document["format"], document["format_version"]
    try:
        return dict(_Contents.model_validate(document))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(
            f"{path} is not a valid model ({place!r}: {first['msg']!r}); restore it or fit again"
        ) from None
