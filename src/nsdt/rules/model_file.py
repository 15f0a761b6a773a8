"""The JSON file of a RuleSet. docs/reference/model-file.md describes it."""

import os
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import PydanticSerializationError, from_json, to_json

from nsdt.atomic import atomic_path
from nsdt.errors import InputError
from nsdt.limits import (
    MAX_CLASSES,
    MAX_COLUMNS,
    MAX_MODEL_BYTES,
    MAX_RULES,
    MAX_WEIGHT,
    check_limit,
)
from nsdt.rules.migration import migrated
from nsdt.rules.model import CardStatistics, Refitting, ScoreBins
from nsdt.rules.rule import PerOutput, Rule
from nsdt.rules.scoring import TNorm
from nsdt.table.cells import DecimalMark
from nsdt.table.columns import Column
from nsdt.table.objectives import LOSSES, for_classes
from nsdt.table.target import Label

FORMAT = "nsdt-rules"
FORMAT_VERSION = 3

_KINDS = {"numeric": ("bins", "ramp", "missing", "special"), "categorical": ("levels", "set")}


class _Header(BaseModel):
    format: str
    format_version: int = Field(ge=1, strict=True)


class _Contents(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    objective: Literal["logistic", "softmax", "squared_error", "poisson", "gamma"]
    target: str
    target_missing_codes: tuple[str, ...] = ()
    target_decimal: DecimalMark | None = None
    labels: tuple[Label, ...] = Field(max_length=MAX_CLASSES)
    exposure: str | None = None
    sample_weight: str | None = None
    tnorm: TNorm = "product"
    intercept: PerOutput
    refitting: Refitting = Field(default_factory=Refitting)
    score_bins: tuple[ScoreBins, ...] = ()
    card_statistics: CardStatistics = Field(default_factory=CardStatistics)
    n_reference_rows: int | None = Field(default=None, ge=1, le=2**53)
    notes: dict[str, Any]
    columns: tuple[Annotated[Column, Field(discriminator="type")], ...] = Field(
        min_length=1, max_length=MAX_COLUMNS
    )
    rules: tuple[Rule, ...] = Field(max_length=MAX_RULES)

    @field_validator("labels")
    @classmethod
    def _distinct_labels(cls, labels: tuple[Label, ...], info: ValidationInfo) -> tuple[Label, ...]:
        if len(set(labels)) < len(labels) or len(set(map(type, labels))) > 1:
            raise ValueError("the labels must be different values of one type")
        name = info.data.get("objective")
        is_for_classes = len(labels) > 1 and for_classes(len(labels)).name == name
        if not (is_for_classes or (name in LOSSES and not labels)):
            raise ValueError("logistic needs two labels, softmax more, and other objectives none")
        return labels

    @field_validator("intercept")
    @classmethod
    def _sound_intercept(cls, intercept: PerOutput, info: ValidationInfo) -> PerOutput:
        _check_per_output(intercept, info)
        return intercept

    @field_validator("refitting")
    @classmethod
    def _weight_per_class(cls, refitting: Refitting, info: ValidationInfo) -> Refitting:
        if len(refitting.class_weights) not in (0, len(info.data.get("labels", ()))):
            raise ValueError("class_weights needs one weight per label")
        return refitting

    @field_validator("card_statistics")
    @classmethod
    def _number_per_output(cls, card: CardStatistics, info: ValidationInfo) -> CardStatistics:
        n_labels = len(info.data.get("labels", ()))
        n_outputs = n_labels if n_labels > 2 else 1
        for row in chain(card.joint, *card.columns.values()):
            means = {len(row.actual), len(row.expected)}
            bounds = {tuple(map(len, row.lower)), tuple(map(len, row.upper))}
            if means not in ({0}, {n_outputs}) or bounds not in ({()}, {(n_outputs, n_outputs)}):
                raise ValueError("each mean and each bound needs one number per output")
        return card

    @field_validator("columns")
    @classmethod
    def _distinct_names(cls, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        if len({column.name for column in columns}) < len(columns):
            raise ValueError("two columns have the same name")
        return columns

    @field_validator("rules", mode="before")
    @classmethod
    def _link_columns(cls, rules: Any, info: ValidationInfo) -> Any:
        """The file names a condition's column; in memory, the condition holds the column."""
        columns = {column.name: column for column in info.data.get("columns", ())}
        try:
            for rule in rules:
                for condition in rule["conditions"]:
                    condition["column"] = column = columns[condition["column"]]
                    if condition["kind"] not in _KINDS[column.type]:
                        raise ValueError(f"{column.name!r} takes the kinds {_KINDS[column.type]}")
        except (KeyError, TypeError):
            raise ValueError("each needs conditions with a kind and one of the columns") from None
        return rules

    @field_validator("rules")
    @classmethod
    def _sound_numbers(cls, rules: tuple[Rule, ...], info: ValidationInfo) -> tuple[Rule, ...]:
        for number, rule in enumerate(rules, start=1):
            _check_per_output(rule.weight, info)
            if rule.mean_target is not None:
                _check_per_output(rule.mean_target, info)
            shares = (rule.support, rule.positive_rate or 0, rule.mean_output)
            if not (all(0 <= share <= 1 for share in shares) and 0 <= rule.importance < MAX_WEIGHT):
                raise ValueError(f"rule {number} has statistics out of their range")
        return rules


def _check_per_output(value: PerOutput, info: ValidationInfo) -> None:
    n_labels = len(info.data.get("labels", ()))
    if np.shape(value) != ((n_labels,) if n_labels > 2 else ()):
        raise ValueError("give one number, or one per label if there are more than two labels")
    if not (np.abs(value) < MAX_WEIGHT).all():
        raise ValueError(f"give numbers within ±{MAX_WEIGHT:g}")


def write(path: str | os.PathLike[str], fields: dict[str, Any]) -> None:
    fields = fields | {"objective": fields["objective"].name}
    try:
        contents = _Contents.model_construct(**fields).model_dump(mode="json", warnings=False)
        for rule in contents["rules"]:
            for condition in rule["conditions"]:
                condition["column"] = condition["column"]["name"]
        text = to_json({"format": FORMAT, "format_version": FORMAT_VERSION, **contents}) + b"\n"
    except (PydanticSerializationError, UnicodeError) as error:
        raise InputError(
            f"the model's names and notes must be plain JSON values: {error}"
        ) from None
    check_limit(len(text), MAX_MODEL_BYTES, "bytes", "fit fewer rules, bins or levels")
    with atomic_path(path) as scratch:
        scratch.write_bytes(text)


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    path = Path(path)
    check_limit(path.stat().st_size, MAX_MODEL_BYTES, "bytes", f"is {path} a model file?")
    try:
        document = from_json(path.read_text(encoding="utf-8-sig"), allow_inf_nan=False)
        header = _Header.model_validate(document)
    except ValueError:
        header = None
    if header is None or header.format != FORMAT:
        raise InputError(f"{path} is damaged or not an nsdt model file; restore it or fit again")
    if header.format_version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {header.format_version}, and this nsdt reads up to "
            f"version {FORMAT_VERSION}; upgrade nsdt"
        )
    del document["format"], document["format_version"]
    try:
        document = migrated(document, header.format_version)
    except (AttributeError, KeyError, TypeError):
        raise _invalid(path, "its target, columns or notes are malformed") from None
    try:
        fields = dict(_Contents.model_validate(document))
    except ValidationError as error:
        raise _invalid(path, _first_fault(error)) from None
    objective = LOSSES.get(fields["objective"]) or for_classes(len(fields["labels"]))
    return fields | {"objective": objective}


def _invalid(path: Path, fault: str) -> InputError:
    return InputError(
        f"{path} is not a valid model ({fault}); restore it, fit again, or upgrade nsdt if a "
        "newer one wrote it"
    )


def _first_fault(error: ValidationError) -> str:
    fault = error.errors(include_input=False)[0]
    location = list(map(str, fault["loc"]))
    if location[2:3] == ["conditions"]:
        del location[4:5]  # the condition's kind, which is no key of the file
    text = f"{'.'.join(location)}: {fault['msg'].removeprefix('Value error, ')}"
    return repr(text)[1:-1][:300]  # as a repr, text that came from the file stays on one line
