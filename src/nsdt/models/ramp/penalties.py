"""Penalties for the rule search, scaled to `max_rules` and the number of rows."""

from typing import NamedTuple, Self

# Costs are in deviance, which is twice the summed log loss. On pure noise, the best of many
# candidate conditions lowers the deviance by about this much.
CONDITION_COST = 6.0
LEVEL_COST = 1.0

BASE_RULES = 32  # the penalties apply unchanged to models of up to this many rules
ROWS_PER_RULE = 64
MAX_CAPACITY = 8
SMALL_TABLE_ROWS = 10_000


class Penalties(NamedTuple):
    l2: float
    condition_cost: float
    level_cost: float  # added to a set's cost for each level of its column past two
    max_pruned_deviance: float  # pruning never removes what saves more than this in training
    tolerance: float  # the fraction of the best validation gain that a later round may give up

    @classmethod
    def for_size(cls, l2: float, max_rules: int, n_rows: int, n_effective: float) -> Self:
        """Adjust the penalties to the size of the model and of the table.

        A large model predicts best with many weak rules and strong shrinkage, so its conditions
        cost less and its `l2` is higher. A small table's validation set often rejects a real rule,
        so pruning and early stopping rely on it less.

        >>> Penalties.for_size(3.0, max_rules=128, n_rows=10_000, n_effective=10_000)._asdict()
        ... # doctest: +NORMALIZE_WHITESPACE
        {'l2': 63.0, 'condition_cost': 0.375, 'level_cost': 0.25,
         'max_pruned_deviance': 1.875, 'tolerance': 0.01}
        >>> Penalties.for_size(3.0, max_rules=128, n_rows=1250, n_effective=1250)._asdict()
        ... # doctest: +NORMALIZE_WHITESPACE
        {'l2': 3.0, 'condition_cost': 4.6875, 'level_cost': 0.5625,
         'max_pruned_deviance': 7.03125, 'tolerance': 0.875}
        """
        n_rules = min(max_rules, n_effective / ROWS_PER_RULE)
        capacity = min(max(n_rules / BASE_RULES, 1), MAX_CAPACITY)
        smallness = max(1 - n_rows / SMALL_TABLE_ROWS, 0)  # 1 for no rows, 0 for a large table
        condition_cost = CONDITION_COST * (1 - smallness / 4) / capacity**2
        return cls(
            l2=l2 + 4 * (capacity**2 - 1),
            condition_cost=condition_cost,
            level_cost=LEVEL_COST * (1 - smallness / 2) / capacity,
            max_pruned_deviance=condition_cost * (5 - 4 * smallness),
            tolerance=max(smallness, 0.01),
        )
