"""What the user said about each column of a training file."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from nsdt.errors import InputError
from nsdt.files.names import Names
from nsdt.files.options import ReadOptions
from nsdt.table.cells import cell_text


@dataclass(frozen=True)
class Roles:
    """Columns are given by their positions in the file."""

    target: int
    numbers: dict[int, str]  # the target, and any exposure and row weight, each with that role
    dropped: set[int]
    categorical: set[int]
    numeric: set[int]
    codes: dict[int, list[str]]  # for missing; empty for any other column

    @classmethod
    def find(
        cls,
        header: Sequence[str],
        file_name: str,
        target: str,
        exposure: str | None,
        sample_weight: str | None,
        options: ReadOptions,
    ) -> Self:
        names, numbers = Names(header, file_name), dict[int, str]()
        given = {"target": target, "exposure": exposure, "row weight": sample_weight}
        for role, name in given.items():
            if name is not None:
                earlier = numbers.setdefault(names.find(name, f"the {role}"), role)
                if earlier != role:
                    raise InputError(f"{name!r} cannot be the {earlier} and the {role}; choose one")
        dropped = {names.find(name, "given to --drop") for name in options.drop}
        categorical = {names.find(name, "given to --categorical") for name in options.categorical}
        numeric = {names.find(name, "given to --numeric") for name in options.numeric}
        if both := categorical & numeric:
            name = header[min(both)]
            raise InputError(f"{name!r} is given to --categorical and to --numeric; choose one")
        codes: dict[int, list[str]] = defaultdict(list)
        for name, listed in options.missing.items():
            codes[names.find(name, "given to --missing")] += [cell_text(c).strip() for c in listed]
        for index, name in enumerate(header):
            if index not in dropped:
                names.find(name, "a column")  # refuses a name that two columns have
        return cls(next(iter(numbers)), numbers, dropped, categorical, numeric, codes)
