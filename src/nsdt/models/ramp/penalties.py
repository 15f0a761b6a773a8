"""Penalties for the rule search, scaled to `max_rules` and the number of rows.

Costs are in deviance, which is twice the summed loss, in units of the target's noise.
"""

from typing import NamedTuple, Self

# On pure noise, the best of many candidate conditions lowers the deviance by about this much.
CONDITION_COST = 6.0
LEVEL_COST = 1.0

# A teacher has smoothed the noise away, so a condition has only to be worth reading.
TAUGHT_CONDITION_COST = 0.3
SMALL_TEACHER_COST = 1.0  # a teacher of few rows keeps more of their noise
SMALL_TEACHER_ROWS = 1000
TAUGHT_LEVEL_COST = 0.02
MIN_SHARE_OF_GAIN = 7e-5  # that a condition must add, of all that the teacher explains
TAUGHT_L2_FACTOR = 1 / 3
ADDITIVE_DISCOUNT = 0.8  # off the costs, for a wholly additive teacher: it keeps the least noise

BASE_RULES = 32  # the penalties apply unchanged to models of up to this many rules
ROWS_PER_RULE = 64
MAX_CAPACITY = 8
SMALL_TABLE_ROWS = 10_000
END_RIDGE = 3.0


class Penalties(NamedTuple):
    l2: float
    condition_cost: float
    level_cost: float  # added to a set's cost for each level of its column past two
    flip_cost: float  # for fine-tuning to move a level into or out of a set
    end_ridge: float  # holds back a ramp's end that rests on few rows
    max_pruned_deviance: float = 0.0  # pruning never removes what saves more than this in training
    tolerance: float = 0.0  # the fraction of the best validation gain that a later round may lose

    @classmethod
    def for_labels(cls, l2: float, max_rules: int, n_rows: int, n_effective: float) -> Self:
        """Adjust the penalties to the size of the model and of the table.

        A large model predicts best with many weak rules and strong shrinkage, so its conditions
        cost less and its `l2` is higher. A small table's validation set often rejects a real rule,
        so pruning and early stopping rely on it less.

        >>> Penalties.for_labels(3.0, max_rules=128, n_rows=10_000, n_effective=10_000)[:3]
        (63.0, 0.375, 0.25)
        >>> Penalties.for_labels(3.0, max_rules=128, n_rows=1250, n_effective=1250)[:3]
        (3.0, 4.6875, 0.5625)
        """
        capacity = _capacity(max_rules, n_effective)
        smallness = max(1 - n_rows / SMALL_TABLE_ROWS, 0)  # 1 for no rows, 0 for a large table
        condition_cost = CONDITION_COST * (1 - smallness / 4) / capacity**2
        return cls(
            l2=l2 + 4 * (capacity**2 - 1),
            condition_cost=condition_cost,
            level_cost=LEVEL_COST * (1 - smallness / 2) / capacity,
            flip_cost=CONDITION_COST,
            end_ridge=END_RIDGE * 10,
            max_pruned_deviance=condition_cost * (5 - 4 * smallness),
            tolerance=max(smallness, 0.01),
        )

    def times(self, factor: float) -> Self:
        """Scale what it costs to keep a condition."""
        names = ("condition_cost", "level_cost", "flip_cost", "max_pruned_deviance")
        return self._replace(**{name: factor * getattr(self, name) for name in names})

    @classmethod
    def for_teacher(
        cls, l2: float, max_rules: int, n_rows: int, n_effective: float, teacher_gain: float
    ) -> Self:
        """`teacher_gain` is the deviance that the teacher saves over a constant."""
        for_small_table = SMALL_TEACHER_COST * min(SMALL_TEACHER_ROWS / n_rows, 1)
        cost = max(TAUGHT_CONDITION_COST, for_small_table, MIN_SHARE_OF_GAIN * teacher_gain)
        cost /= _capacity(max_rules, n_effective) ** 1.5
        return cls(
            l2=l2 * TAUGHT_L2_FACTOR,
            condition_cost=cost,
            level_cost=TAUGHT_LEVEL_COST * cost,
            flip_cost=cost / 4,
            end_ridge=END_RIDGE,
        )


def _capacity(max_rules: int, n_effective: float) -> float:
    return min(max(min(max_rules, n_effective / ROWS_PER_RULE) / BASE_RULES, 1), MAX_CAPACITY)
