"""Candidate rules for a round of the search.

A candidate is a parent with one more condition. A parent is a rule of the model, its source, either
whole or less one condition. Each parent gives two moves: the candidate is added to the model
beside its parent, or it replaces the source.
"""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from nsdt.models.ramp.binned import Array, BinnedRows, Conditions
from nsdt.models.ramp.penalties import Penalties
from nsdt.models.ramp.scans import Histogram, make_scan
from nsdt.rules.ramps import Exact
from nsdt.rules.weights import required_sign

MAX_PARENTS = 96  # a round draws this many at random when there are more
MAX_COLUMNS_PER_PARENT = 4  # so that one parent does not supply all the candidates


class Parent(NamedTuple):
    source: int  # the index of the rule that it comes from; 0 is the intercept
    conditions: Conditions


class Proposer:
    def __init__(
        self,
        train: BinnedRows,
        max_conditions: int,
        penalties: Penalties,
        monotonic: Mapping[str, int],
        seed: int,
    ) -> None:
        self.train, self.max_conditions = train, max_conditions
        self.l2, self.monotonic = penalties.l2, monotonic
        self.scans = [
            make_scan(train, index, monotonic.get(column.name, 0), penalties)
            for index, column in enumerate(train.columns)
        ]
        self.rng = np.random.default_rng(seed)

    def cost(self, rule: Conditions) -> float:
        """Return the deviance that a rule must save to be kept."""
        return sum(self.scans[self.train.column_index[c.column.name]].cost for c in rule)

    def propose(
        self,
        rules: list[Conditions],
        contributions: Array,  # (n_rules, n_rows): each rule's weight times its output
        gradient: Array,
        hessian: Array,
        *,
        n_per_kind: int,
        with_balanced_parents: bool,
    ) -> list[Conditions]:
        """Return up to `n_per_kind` new rules of each kind: additions, replacements and parents."""
        drawn = self._draw_parents(rules)
        if with_balanced_parents and self.max_conditions > 1:
            drawn += self._balanced_parents()
        sources = [parent.source for parent in drawn]
        parents = [parent.conditions for parent in drawn]
        histograms, source_gains = self._histograms(
            parents, contributions[sources], gradient, hessian
        )

        # Arrays over moves have 2 × n_parents rows: all additions, then all replacements.
        signs = np.tile([required_sign(parent, self.monotonic) for parent in parents], 2)
        best_conditions, gains = self._scan_columns(histograms, signs)
        parent_costs = np.array([self.cost(parent) for parent in parents])
        source_costs = np.array([self.cost(rules[source]) for source in sources])
        move_costs = np.concatenate([parent_costs, parent_costs + source_gains - source_costs])
        net_gains = gains - move_costs[:, None]  # (n_moves, n_columns)
        column_rank = (-net_gains).argsort(axis=1).argsort(axis=1)
        has_source_rule = np.tile(sources, 2) > 0
        net_gains[(column_rank >= MAX_COLUMNS_PER_PARENT) & has_source_rule[:, None]] = -np.inf

        def best_first(first_move: int) -> Iterator[Conditions]:
            moves = net_gains[first_move : first_move + len(parents)]  # (n_parents, n_columns)
            for flat in np.argsort(-moves, axis=None, kind="stable")[: np.isfinite(moves).sum()]:
                parent, column = divmod(int(flat), len(self.scans))
                move = first_move + parent
                candidate = best_conditions[column][move]
                condition = self.scans[column].condition(histograms[column], move, candidate)
                yield _with_condition(parents[parent], condition)

        known = {frozenset(rule) for rule in rules}
        proposals: dict[frozenset[Exact], Conditions] = {}
        for kind in (best_first(0), best_first(len(parents)), iter(parents)):
            new = (rule for rule in kind if frozenset(rule) not in known)
            proposals |= {frozenset(rule): rule for rule in islice(new, n_per_kind)}
        return list(proposals.values())

    def _draw_parents(self, rules: list[Conditions]) -> list[Parent]:
        """Return the empty rule, and a random draw of the rules' parents."""
        parents = []
        for source, rule in enumerate(rules[1:], start=1):
            parents += [Parent(source, rule[:i] + rule[i + 1 :]) for i in range(len(rule))]
            if len(rule) < self.max_conditions:
                parents.append(Parent(source, rule))
        drawn = self.rng.permutation(len(parents))[:MAX_PARENTS]
        return [Parent(0, ()), *(parents[i] for i in drawn)]

    def _balanced_parents(self) -> list[Parent]:
        """Return, per column, a condition that about half of the rows meet.

        In an XOR-like interaction neither condition gains anything alone, so a greedy search
        would never start from one.
        """
        parents = []
        for column in self.rng.permutation(len(self.scans))[:MAX_PARENTS]:
            condition = self.scans[column].balanced_condition(self.train.code_counts[column])
            if condition is not None:
                parents.append(Parent(0, (condition,)))
        return parents

    def _scan_columns(self, histograms: list[Histogram], signs: Array) -> tuple[list[Array], Array]:
        """Return each column's best condition per move, and their (n_moves, n_columns) gains."""
        best_conditions, best_gains = [], []
        for scan, histogram in zip(self.scans, histograms, strict=True):
            # The zeros give a column without any candidate a maximum.
            gains = np.column_stack([scan.gains(histogram, self.l2, signs), np.zeros(len(signs))])
            best = gains.max(axis=1)
            best_conditions.append(gains.argmax(axis=1))
            best_gains.append(np.where(best > 0, best - scan.cost, -np.inf))
        return best_conditions, np.array(best_gains).T

    def _histograms(
        self, parents: list[Conditions], replaced: Array, gradient: Array, hessian: Array
    ) -> tuple[list[Histogram], Array]:
        """Return a histogram per column, and the deviance that each parent's source saves now.

        `replaced` is the (n_parents, n_rows) contributions of the sources. The names below follow
        `Histogram`: r is the residual, h the hessian and p the parent's output.
        """
        p = self.train.outputs(parents)  # (n_parents, n_rows)
        hp, total_hessian = p * hessian, hessian.sum()
        centred = replaced - (replaced @ hessian)[:, None] / total_hessian
        per_row = np.vstack([p * -gradient, hp, hp * p, hp * centred])  # (4 × n_parents, n_rows)

        histograms = []
        for sums in self.train.histograms(per_row):
            sum_rp, sum_hp, sum_hpp, sum_replaced = np.split(sums, 4)  # each (n_parents, n_codes)
            parent_norm = sum_hpp.sum(axis=1, keepdims=True) + 1e-9
            # An addition is fitted together with its parent.
            addition = Histogram(
                residual=sum_rp - sum_hpp * sum_rp.sum(axis=1, keepdims=True) / parent_norm,
                hessian=sum_hpp,
                projection=sum_hpp / np.sqrt(parent_norm),
            )
            # A replacement is fitted together with the intercept, once its source is removed.
            replacement = Histogram(
                residual=sum_rp + sum_replaced,
                hessian=sum_hpp,
                projection=sum_hp / np.sqrt(total_hessian),
            )
            histograms.append(Histogram(*map(np.vstack, zip(addition, replacement, strict=True))))
        return histograms, centred**2 @ hessian


def _with_condition(rule: Conditions, new: Exact) -> Conditions:
    """Add a condition to a rule, in place of any on the same column and of the same type.

    So a rule has, per column, at most one rising ramp, one falling ramp and one other condition.
    """

    def column_and_type(condition: Exact) -> tuple[str, str]:
        return condition.column.name, condition.operator if condition.kind == "ramp" else "other"

    return (*(c for c in rule if column_and_type(c) != column_and_type(new)), new)
