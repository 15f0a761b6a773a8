"""A small model whose answers can be worked out by hand, with every kind of condition."""

from nsdt import RuleSet
from nsdt.rules.conditions import BinTable, LevelSet, LevelTable, Ramp
from nsdt.rules.rule import Rule
from nsdt.table.columns import CategoricalColumn, NumericColumn

AGE = NumericColumn("age", edges=(40,), low=18, high=80)
DEBT = NumericColumn("debt", edges=(0.25, 0.5, 0.75), low=0, high=1)
PLAN = CategoricalColumn("plan", ("basic", "family", "plus", "premium", "pro"))
UNUSED = NumericColumn("height", edges=(170,), low=150, high=200)

YOUNG = BinTable(AGE, "le", truths=(1.0, 0.0), missing=0.0, node=0)
BASIC = LevelTable(PLAN, truths=(1.0, 0.0, 0.0, 0.0, 0.0), other=0.0, missing=0.0, node=1)
IN_DEBT = Ramp(DEBT, "above", low=0.0, high=1.0, missing=0.0)
NOT_PRO = LevelSet(PLAN, "not in", ("pro",), missing=1.0)

YOUNG_AND_BASIC = Rule(4.0, (YOUNG, BASIC), 0.1, 0.9, importance=1.2, mean_output=0.1)
DEBT_UNLESS_PRO = Rule(2.0, (IN_DEBT, NOT_PRO), 0.4, 0.3, importance=0.6, mean_output=0.4)

IDLE = [BinTable(c, "le", (0.99,) * c.n_bins, missing=1.0, node=2) for c in (DEBT, UNUSED)]
WITH_IDLE = Rule(4.0, (IDLE[0], YOUNG, IDLE[1]), 0.5, 0.9, importance=2.0, mean_output=0.49)


def model(*rules, **notes):
    rules = rules or (YOUNG_AND_BASIC, DEBT_UNLESS_PRO)
    return RuleSet((AGE, DEBT, PLAN, UNUSED), "churn", ("no", "yes"), -2.0, rules, notes)
