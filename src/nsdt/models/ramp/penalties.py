"""What a condition and a weight cost, which depends on how many rules there is room for."""

from typing import NamedTuple, Self

# A condition must save this much deviance, and a set more for each level: the best of many
# candidates gains about as much on pure noise.
CONDITION_COST, LEVEL_COST = 6.0, 1.0
PAGE_RULES = 32
ROWS_PER_RULE = 64
MOST_ROOM = 8


class Penalties(NamedTuple):
    l2: float
    condition: float
    level: float

    @property
    def beyond_doubt(self) -> float:
        """A part that saves more deviance in training is kept whatever validation rows say."""
        return 5 * self.condition

    @classmethod
    def for_size(cls, l2: float, max_rules: int, n_rows: float) -> Self:
        """Past a page of rules, many weak and shrunken ones predict better than a few sure ones.

        >>> Penalties.for_size(3.0, max_rules=128, n_rows=10_000)
        Penalties(l2=63.0, condition=0.375, level=0.25)
        >>> Penalties.for_size(3.0, max_rules=128, n_rows=2000)
        Penalties(l2=3.0, condition=6.0, level=1.0)
        """
        room = min(max(min(max_rules, n_rows / ROWS_PER_RULE) / PAGE_RULES, 1), MOST_ROOM)
        return cls(l2 + 4 * (room**2 - 1), CONDITION_COST / room**2, LEVEL_COST / room)
