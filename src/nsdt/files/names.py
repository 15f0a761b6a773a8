"""Match the names that a user or a model gives to the columns of a file."""

from collections import defaultdict
from collections.abc import Sequence

from nsdt.errors import InputError, quote_all
from nsdt.table.cells import name_key, nearest, tidy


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
