"""Candidate rules for a round of the search.

A candidate is a parent with one more condition. A parent is a rule of the model, its source, either
whole or less one condition. Each parent gives two moves: the candidate is added to the model
beside its parent, or it replaces the source.
"""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from nsdt.models.ramp.binned import BinnedCondition, BinnedRows, BinnedRule
from nsdt.models.ramp.constraints import Constraints
from nsdt.models.ramp.penalties import Penalties
from nsdt.models.ramp.sample import Array, draw_rows_by
from nsdt.models.ramp.scans import Histogram, make_scan

MAX_PARENTS = 64  # a round draws this many at random when there are more
MAX_COLUMNS = 24  # a round scans this many: half by their last gain, and half in turn
MAX_COLUMNS_PER_PARENT = 4  # so that one parent does not supply all the candidates
MAX_OUTPUTS = 12  # for which a round looks for a rule of one condition


class Parent(NamedTuple):
    source: int  # the index of the rule that it comes from; 0 is the intercept
    conditions: BinnedRule


class Proposer:
    def __init__(
        self,
        train: BinnedRows,
        constraints: Constraints,
        penalties: Penalties,
        max_rows: int,  # on which a round's histograms are summed
        rng: np.random.Generator,
    ) -> None:
        self.train, self.constraints, self.l2 = train, constraints, penalties.l2
        self.max_rows, self.rng = max_rows, rng
        self.directions = [constraints.monotonic.get(c.name, 0) for c in train.columns]
        self.is_alone = np.array([c.name in constraints.no_interaction for c in train.columns])
        self.scans = [
            make_scan(train, index, direction, penalties)
            for index, direction in enumerate(self.directions)
        ]
        self.last_gains = np.zeros(len(self.scans))
        self.rounds_unscanned = np.zeros(len(self.scans))

    def cost(self, rule: BinnedRule) -> float:
        """Return the deviance that a rule must save to be kept."""
        return sum(self.scans[condition.column].cost for condition in rule)

    def sign(self, rule: BinnedRule) -> int:
        """Return the sign that monotonicity requires of the rule's weight, or 0."""
        return int(np.sign(sum(self.directions[c.column] * c.slope for c in rule)))

    def propose(
        self,
        rules: list[BinnedRule],
        weights: Array,  # (n_rules, n_outputs)
        outputs: Array,  # (n_rules, n_rows)
        gradient: Array,  # (n_outputs, n_rows)
        hessian: Array,
        *,
        n_per_kind: int,
        with_balanced_parents: bool,
    ) -> list[BinnedRule]:
        """Return up to `n_per_kind` new rules of each kind: additions, replacements and parents."""
        n_roots = min(len(gradient), MAX_OUTPUTS)
        drawn = [Parent(0, ())] * n_roots + self._draw_parents(rules)
        if with_balanced_parents and self.constraints.max_conditions > 1:
            drawn += self._balanced_parents()
        sources = np.array([parent.source for parent in drawn])
        parents = [parent.conditions for parent in drawn]
        columns = self._draw_columns(take_all=len(rules) == 1 or with_balanced_parents)

        # Arrays over rows are (n_rows, n_parents), since a histogram adds whole rows.
        rows, factors = self._draw_rows(gradient, hessian)
        p = np.ascontiguousarray(self.train.outputs(parents).take(rows, axis=1).T)
        gradient, hessian = (gradient[:, rows] * factors).T, (hessian[:, rows] * factors).T
        chosen = self._draw_outputs(p, gradient, hessian, n_roots)
        if gradient.shape[1] > 1:
            gradient, hessian = gradient[:, chosen], hessian[:, chosen]
        replaced = outputs.take(rows, axis=1).T[:, sources] * weights[sources, chosen].astype(
            p.dtype
        )
        histograms, source_gains = self._histograms(p, replaced, gradient, hessian, columns, rows)

        # Arrays over moves have 2 × n_parents rows: all additions, then all replacements.
        signs = np.tile([self.sign(parent) for parent in parents], 2)
        best_conditions, gains = self._scan_columns(columns, histograms, signs)
        parent_costs = np.array([self.cost(parent) for parent in parents])
        source_costs = np.array([self.cost(rules[source]) for source in sources])
        move_costs = np.concatenate([parent_costs, parent_costs + source_gains - source_costs])
        net_gains = gains - move_costs[:, None]  # (n_moves, n_columns)
        net_gains[np.tile(self._forbidden(parents, columns), (2, 1))] = -np.inf
        self.last_gains[columns] = net_gains.max(axis=0)
        column_rank = (-net_gains).argsort(axis=1, kind="stable").argsort(axis=1)
        has_source_rule = np.tile(sources, 2) > 0
        net_gains[(column_rank >= MAX_COLUMNS_PER_PARENT) & has_source_rule[:, None]] = -np.inf

        def best_first(first_move: int) -> Iterator[BinnedRule]:
            moves = net_gains[first_move : first_move + len(parents)]  # (n_parents, n_columns)
            for flat in np.argsort(-moves, axis=None, kind="stable")[: np.isfinite(moves).sum()]:
                parent, place = divmod(int(flat), len(columns))
                move, scan = first_move + parent, self.scans[columns[place]]
                condition = scan.condition(
                    histograms[place], move, int(best_conditions[place][move])
                )
                yield _with_condition(parents[parent], condition)

        known = {frozenset(rule) for rule in rules}
        proposals: dict[frozenset[BinnedCondition], BinnedRule] = {}
        for kind in (best_first(0), best_first(len(parents)), iter(parents)):
            new = (rule for rule in kind if frozenset(rule) not in known)
            proposals |= {frozenset(rule): rule for rule in islice(new, n_per_kind)}
        return list(proposals.values())

    def _draw_parents(self, rules: list[BinnedRule]) -> list[Parent]:
        parents = []
        for source, rule in enumerate(rules):
            if rule and rule[0].condition.kind != "special":
                parents += [Parent(source, rule[:i] + rule[i + 1 :]) for i in range(len(rule))]
                if len(rule) < self.constraints.max_conditions:
                    parents.append(Parent(source, rule))
        return [
            parents[i] for i in self.rng.permutation(len(parents))[: max(MAX_PARENTS, len(rules))]
        ]

    def _balanced_parents(self) -> list[Parent]:
        """Return, per column, a condition that about half of the rows meet.

        In an XOR-like interaction neither condition gains anything alone, so a greedy search
        would never start from one.
        """
        columns = self.rng.permutation(len(self.scans))[:MAX_PARENTS]
        conditions = (self.scans[column].balanced_condition() for column in columns)
        return [Parent(0, (condition,)) for condition in conditions if condition is not None]

    def _draw_columns(self, *, take_all: bool) -> list[int]:
        by_gain = np.argsort(-self.last_gains, kind="stable")
        best, others = by_gain[: MAX_COLUMNS // 2], by_gain[MAX_COLUMNS // 2 :]
        longest_waiting = others[np.argsort(-self.rounds_unscanned[others], kind="stable")]
        columns = np.sort(by_gain if take_all else [*best, *longest_waiting[: MAX_COLUMNS // 2]])
        self.rounds_unscanned += 1
        self.rounds_unscanned[columns] = 0
        return columns.tolist()

    def _draw_rows(self, gradient: Array, hessian: Array) -> tuple[Array, Array]:
        """Favour the rows that the model gets most wrong, as they decide which candidates gain."""
        n_rows = gradient.shape[1]
        if n_rows <= self.max_rows:
            return np.arange(n_rows), np.ones(n_rows, np.float32)
        error, size = np.abs(gradient).sum(axis=0), hessian.sum(axis=0)
        importance = error / (error.sum() + 1e-30) + size / size.sum()
        rows, factors = draw_rows_by(importance, self.max_rows, self.rng)
        return rows, factors.astype(np.float32)

    def _draw_outputs(self, p: Array, gradient: Array, hessian: Array, n_roots: int) -> Array:
        """Return the one output for which each parent is scanned, by its errors under the parent.

        The selection that follows weighs each candidate for all outputs.
        """
        errors = p.T @ (gradient**2 / (hessian + hessian.mean())) + 1e-30  # (n_parents, n_outputs)
        priority = np.log(errors) + self.rng.gumbel(size=errors.shape)
        return np.r_[np.argsort(-priority[0])[:n_roots], priority[n_roots:].argmax(axis=1)]

    def _forbidden(self, parents: list[BinnedRule], columns: list[int]) -> Array:
        """Return, as (n_parents, n_columns), the pairs that `no_interaction` keeps apart."""
        first = np.array([parent[0].column if parent else -1 for parent in parents])[:, None]
        is_other = (first >= 0) & (first != columns)
        return is_other & (self.is_alone[first] | self.is_alone[columns])

    def _scan_columns(
        self, columns: list[int], histograms: list[Histogram], signs: Array
    ) -> tuple[Array, Array]:
        """Return each column's best condition per move, and their (n_moves, n_columns) gains."""
        best_conditions = np.zeros((len(columns), len(signs)), dtype=np.intp)
        best_gains = np.full(best_conditions.shape, -np.inf)
        for place, (column, histogram) in enumerate(zip(columns, histograms, strict=True)):
            gains = self.scans[column].gains(histogram, self.l2, signs)
            if gains.size:
                best_conditions[place] = gains.argmax(axis=1)
                best = gains[np.arange(len(signs)), best_conditions[place]]
                best_gains[place] = np.where(best > 0, best - self.scans[column].cost, -np.inf)
        return best_conditions, best_gains.T

    def _histograms(
        self,
        p: Array,
        replaced: Array,
        gradient: Array,
        hessian: Array,
        columns: list[int],
        rows: Array,
    ) -> tuple[list[Histogram], Array]:
        """Return a histogram per column, and the deviance that each parent's source saves now.

        `replaced` is the contributions of the sources. The names below follow `Histogram`: r is
        the residual, h the hessian and p the parent's output.
        """
        total_hessian = hessian.sum(axis=0)
        centred = replaced - (replaced * hessian).sum(axis=0) / total_hessian
        per_row = np.empty((len(p), 4, p.shape[1]), dtype=np.float32)
        rp, hp, hpp, hp_replaced = per_row.transpose(1, 0, 2)
        np.multiply(p, -gradient, out=rp)
        np.multiply(p, hessian, out=hp)
        np.multiply(hp, p, out=hpp)
        np.multiply(hp, centred, out=hp_replaced)

        sums = self.train.histograms(per_row.reshape(len(p), -1), columns, rows)
        sum_rp, sum_hp, sum_hpp, sum_replaced = np.split(
            np.hstack(sums), 4
        )  # (n_parents, all codes)
        total_rp, _, total_hpp, _ = np.split(sums[0].sum(axis=1, keepdims=True), 4)
        total_hpp = total_hpp + 1e-9
        # An addition is fitted together with its parent. A replacement is fitted together with
        # the intercept, once its source is removed.
        stacked = (
            np.vstack([sum_rp - sum_hpp * (total_rp / total_hpp), sum_rp + sum_replaced]),
            np.vstack([sum_hpp, sum_hpp]),
            np.vstack([sum_hpp / np.sqrt(total_hpp), sum_hp / np.sqrt(total_hessian)[:, None]]),
        )
        ends = np.cumsum([0, *(part.shape[1] for part in sums)])
        histograms = [Histogram(*(s[:, a:b] for s in stacked)) for a, b in pairwise(ends)]
        return histograms, (centred**2 * hessian).sum(axis=0)


def _with_condition(rule: BinnedRule, new: BinnedCondition) -> BinnedRule:
    """Add a condition to a rule, in place of any on the same column and of the same slope.

    So a rule has, per column, at most one rising ramp, one falling ramp and one other condition.
    """
    return (*(c for c in rule if (c.column, c.slope) != (new.column, new.slope)), new)
