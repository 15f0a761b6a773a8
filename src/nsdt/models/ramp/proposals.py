"""New rules worth trying: part of an existing rule, and the best condition to add to it."""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from nsdt.models.ramp.penalties import Penalties
from nsdt.models.ramp.sample import Array, Conditions, Sample
from nsdt.models.ramp.scans import Histogram, make_scan
from nsdt.rules.ramps import Exact
from nsdt.rules.weights import required_sign

MAX_PARENTS = 96  # a round's draw, when there are more
COLUMNS_PER_PARENT = 4  # so that one parent does not fill the list


class Proposer:
    def __init__(
        self,
        sample: Sample,
        max_conditions: int,
        penalties: Penalties,
        monotonic: Mapping[str, int],
        seed: int,
    ) -> None:
        self.sample, self.max_conditions = sample, max_conditions
        self.l2, self.monotonic = penalties.l2, monotonic
        self.scans = [
            make_scan(sample, place, monotonic.get(column.name, 0), penalties)
            for place, column in enumerate(sample.columns)
        ]
        self.rng = np.random.default_rng(seed)

    def cost(self, rule: Conditions) -> float:
        return sum(self.scans[self.sample.place[c.column.name]].cost for c in rule)

    def propose(
        self,
        rules: list[Conditions],
        contributions: Array,
        terms: tuple[Array, Array],
        n_each: int,
        *,
        with_halves: bool,
    ) -> list[Conditions]:
        """Return the parents, and up to `n_each` new rules for each of two kinds of move.

        A new rule may join the model beside its parent, or replace the rule that its parent came
        from. `contributions` is (rules, rows), and `terms` the rows' residuals and curvatures.
        """
        starts = self._parents(rules)
        if with_halves and self.max_conditions > 1:
            starts += self._halves()
        sources, parents = map(list, zip(*starts, strict=True))
        histograms, lost = self._histograms(parents, contributions[sources], *terms)
        signs = np.array([required_sign(parent, self.monotonic) for parent in parents] * 2)
        bests, gains = [], []  # per column, over the moves: all joining ones, then all replacing
        for scan, histogram in zip(self.scans, histograms, strict=True):
            scores = np.column_stack([scan.gains(histogram, self.l2, signs), 0 * signs])
            bests.append(scores.argmax(1))
            gains.append(np.where(scores.max(1) > 0, scores.max(1) - scan.cost, -np.inf))

        costs = np.array([self.cost(parent) for parent in parents])
        saved = np.array([self.cost(rules[source]) for source in sources])
        net = np.array(gains).T - np.concatenate([costs, costs + lost - saved])[:, None]
        is_surplus = (-net).argsort(1).argsort(1) >= COLUMNS_PER_PARENT
        net[is_surplus & (np.array(sources * 2) > 0)[:, None]] = -np.inf

        def best_first(first_move: int) -> Iterator[Conditions]:
            moves = net[first_move : first_move + len(parents)]
            for flat in np.argsort(-moves, axis=None, kind="stable")[: np.isfinite(moves).sum()]:
                parent, place = divmod(int(flat), len(self.scans))
                move = first_move + parent
                new = self.scans[place].condition(histograms[place], move, bests[place][move])
                yield (*(c for c in parents[parent] if _side(c) != _side(new)), new)

        known = {frozenset(rule) for rule in rules}
        found: dict[frozenset[Exact], Conditions] = {}
        for offered in (best_first(0), best_first(len(parents)), iter(parents)):
            fresh = (rule for rule in offered if frozenset(rule) not in known)
            found |= {frozenset(rule): rule for rule in islice(fresh, n_each)}
        return list(found.values())

    def _parents(self, rules: list[Conditions]) -> list[tuple[int, Conditions]]:
        """Each rule that has room for a condition, and each rule less one of its conditions."""
        parents = [
            (source, rule[:i] + rule[i + 1 :])
            for source, rule in enumerate(rules[1:], start=1)
            for i in range(len(rule) + (len(rule) < self.max_conditions))
        ]
        return [(0, ()), *(parents[i] for i in self.rng.permutation(len(parents))[:MAX_PARENTS])]

    def _halves(self) -> list[tuple[int, Conditions]]:
        """For each column, a condition that about half the rows meet, whatever it gains alone."""
        places = self.rng.permutation(len(self.scans))[:MAX_PARENTS]
        halves = (self.scans[place].half(self.sample.counts[place]) for place in places)
        return [(0, (half,)) for half in halves if half]

    def _histograms(
        self, parents: list[Conditions], replaced: Array, residual: Array, curvature: Array
    ) -> tuple[list[Histogram], Array]:
        """Return a histogram per column, and the deviance lost with each replaced contribution."""
        p, total = self.sample.outputs(parents), curvature.sum()  # (parents, rows)
        centred = replaced - (replaced @ curvature)[:, None] / total
        hp, histograms = p * curvature, []
        for sums in self.sample.histograms(np.vstack([p * residual, hp, hp * p, hp * centred])):
            g, h, hpp, freed = np.split(sums, 4)
            norm = hpp.sum(1, keepdims=True) + 1e-9
            joining = (g - hpp * g.sum(1, keepdims=True) / norm, hpp, hpp / np.sqrt(norm))
            replacing = (g + freed, hpp, h / np.sqrt(total))
            histograms.append(Histogram(*map(np.vstack, zip(joining, replacing, strict=True))))
        return histograms, centred**2 @ curvature


def _side(condition: Exact) -> tuple[str, str]:
    """Per column, a rule has at most one ramp in each direction, and one other condition."""
    return condition.column.name, condition.operator if condition.kind == "ramp" else ""
