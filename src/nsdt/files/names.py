"""Match the names that a user or a model gives to the columns of a file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from nsdt.errors import InputError, quote_all
from nsdt.files.options import ReadOptions
from nsdt.table.cells import cell_text, name_key, nearest, tidy


class MissingColumnError(InputError):
    def __init__(self, message: str, name: str = "", near: str | None = None) -> None:
        super().__init__(message)
        self.name, self.near = name, near


class Names:
    """The column names of one file."""

    def __init__(self, names: Sequence[str], file_name: str) -> None:
        self._names, self._file_name = names, file_name
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, name in enumerate(names):
            self._places[name_key(name)].append(place)

    def __contains__(self, name: str) -> bool:
        return name_key(name) in self._places

    def find(self, name: str, role: str) -> int:
        """Return the column's position. Spacing, then case, may differ if no name is exact.

        `role` says in an error why the column is needed.

        >>> names = Names(["unit price", "unit  price", "Age"], "sales.csv")
        >>> names.find("unit  price", "the target"), names.find(" age", "the target")
        (1, 2)
        """
        alike = self._places.get(name_key(name), [])
        exact = [place for place in alike if self._names[place] == name]
        trimmed = [place for place in alike if self._names[place].strip() == name.strip()]
        same_case = [place for place in alike if tidy(self._names[place]) == tidy(name)]
        places = exact or trimmed or same_case or alike
        if len(places) == 1:
            return places[0]
        if places:
            numbers = " and ".join(str(place + 1) for place in places[:3])
            raise InputError(
                f"{self._file_name}: columns {numbers} are named {name!r}; rename one of them"
            )
        if near := nearest(name, self._names):
            way_out = f"did you mean {near!r}?"
        else:
            way_out = (
                f"its columns are {quote_all([known[:40] for known in self._names])} "
                "(if they are not, give --header-line or --separator)"
            )
        raise MissingColumnError(
            f"{self._file_name} has no column {name!r} ({role}); {way_out}", name, near
        )


@dataclass(frozen=True)
class Roles:
    """Columns are given by their positions in the file."""

    target: int
    special: dict[int, str]  # the columns that are not features, each with its role
    dropped: set[int]
    categorical: set[int]
    numeric: set[int]
    codes: dict[int, list[str]]  # for missing; empty for any other column

    @classmethod
    def find(
        cls,
        header: Sequence[str],
        file_name: str,
        given: Mapping[str, str | None],
        options: ReadOptions,
    ) -> Self:
        """`given` maps each role to its column's name, starting with the target."""
        names, special = Names(header, file_name), dict[int, str]()
        for role, name in given.items():
            if name is not None:
                earlier = special.setdefault(names.find(name, f"the {role}"), role)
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
        return cls(next(iter(special)), special, dropped, categorical, numeric, codes)
