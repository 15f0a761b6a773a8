"""How dearly a model pays for its weights and conditions, by the room and the rows that it has."""

from typing import NamedTuple, Self

# A condition must save this much deviance, and a set more for each level: the best of many
# candidates gains about as much on pure noise.
CONDITION_COST, LEVEL_COST = 6.0, 1.0
PAGE_RULES = 32
ROWS_PER_RULE = 64
MOST_ROOM = 8
AMPLE_ROWS = 10_000


class Penalties(NamedTuple):
    l2: float
    condition: float
    level: float
    beyond_doubt: float  # a part that saves more in training stays, whatever validation rows say
    slack: float  # the share of the best round's validation gain that a later one may give up

    @classmethod
    def for_size(cls, l2: float, max_rules: int, n_rows: int, n_effective: float) -> Self:
        """Past a page of rules, many weak and shrunken ones predict better than a few sure ones.

        A small table's few validation rows often reject a real rule, so they get less say.

        >>> Penalties.for_size(3.0, max_rules=128, n_rows=10_000, n_effective=10_000)
        Penalties(l2=63.0, condition=0.375, level=0.25, beyond_doubt=1.875, slack=0.01)
        >>> Penalties.for_size(3.0, max_rules=128, n_rows=1250, n_effective=1250)
        Penalties(l2=3.0, condition=4.6875, level=0.5625, beyond_doubt=7.03125, slack=0.875)
        """
        room = min(max(min(max_rules, n_effective / ROWS_PER_RULE) / PAGE_RULES, 1), MOST_ROOM)
        scarcity = max(1 - n_rows / AMPLE_ROWS, 0)
        condition = CONDITION_COST * (1 - scarcity / 4) / room**2
        return cls(
            l2=l2 + 4 * (room**2 - 1),
            condition=condition,
            level=LEVEL_COST * (1 - scarcity / 2) / room,
            beyond_doubt=condition * (5 - 4 * scarcity),
            slack=max(scarcity, 0.01),
        )
