"""What a user says about a file, to settle what is ambiguous or to overrule the reader."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from nsdt.errors import InputError

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class ReadOptions:
    """None leaves the matter to the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None  # UTF-8 unless given
    header_line: int | None = None  # counted from 1
    sheet: str | None = None
    day_first: bool | None = None
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    missing: dict[str, tuple[str, ...]] = field(default_factory=dict)  # column -> its codes

    def __post_init__(self) -> None:
        if self.separator in _SEPARATOR_NAMES:
            object.__setattr__(self, "separator", _SEPARATOR_NAMES[self.separator])
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(f"--separator must be one character or 'tab', not {self.separator!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}")
        if self.header_line is not None and self.header_line < 1:
            raise InputError(f"--header-line counts from 1, so it cannot be {self.header_line}")

    def to_dict(self) -> dict[str, Any]:
        """Return the options that are set, as JSON holds them."""
        plain: dict[str, Any] = TypeAdapter(type(self)).dump_python(
            self, mode="json", exclude_defaults=True, warnings=False
        )
        return plain

    @classmethod
    def from_dict(cls, plain: Any) -> Self:
        try:
            return TypeAdapter(cls).validate_python(plain)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))
            raise InputError(f"invalid reading option {place!r}: {fault['msg']}") from None

    def with_missing_from(self, training: "ReadOptions") -> Self:
        """Add the missing codes of training. Nothing else carries over to another file."""
        missing = asdict(training)["missing"]
        for name, codes in self.missing.items():
            missing[name] = (*missing.get(name, ()), *codes)
        return replace(self, missing=missing)
