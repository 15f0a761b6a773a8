"""The search for ramp rules. Each round proposes changes, and `Stepwise` chooses among them.

A column's own rules are the segments of a curve, or groups of its levels, and never overlap.
A joint rule has conditions on two columns or more.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise, product, starmap
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from nsdt.fitting.glm import huber_penalty
from nsdt.fitting.ramp.grids import Grid, Histogram, LevelGrid, NumericGrid, Sums
from nsdt.fitting.sample import Array, Fit, Sample, Term, draw_rows
from nsdt.fitting.stepwise import Options, Stepwise
from nsdt.rules.conditions import SpecialTest, required_sign
from nsdt.table.columns import Column

MIN_ADDED = 6  # the rules that a round may add, or half of the model if that is more
N_ADDITIVE_ROUNDS = 3  # before any joint rule, so that the curves take the main effects
MAX_ROUNDS = 20
PATIENCE = 2  # rounds in a row that gain little
MAX_SETBACK = 3  # in costs of a condition
# These keep out copies of a rule. Neighbouring segments are rightly close to each other.
MIN_UNEXPLAINED, MAX_CORRELATION = 0.002, 0.998
MAX_SCANNED_ROWS = 4_000  # on which a round sums the histograms for joint rules
MAX_SCANNED_COLUMNS = 24  # in a round: half by their last gain, and half at random
MAX_PARENTS = 40  # of each kind, in a round
MAX_COLUMNS_PER_PARENT = 3  # so that one parent does not supply all the proposals
MAX_PAIRED_RULES = 8
N_PROPOSALS = 40  # of joint rules, of each kind


@dataclass(frozen=True)
class Constraints:
    """What the user allows the model to be."""

    max_rules: int
    max_interactions: int
    max_conditions: int
    monotonic: Mapping[str, int] = field(default_factory=dict)
    no_interaction: frozenset[str] = frozenset()


class Penalties(NamedTuple):
    """Costs are in deviance: a rule is kept if it saves more than its conditions cost."""

    l2: float
    condition: float
    level: float  # more for a set, for each level of its column past two


class Search:
    """Searches one sample, with a grid for each column."""

    def __init__(
        self,
        sample: Sample,
        columns: Sequence[Column],
        constraints: Constraints,
        penalties: Penalties,
        rng: np.random.Generator,
    ) -> None:
        self.sample, self.constraints, self.penalties, self.rng = (
            sample,
            constraints,
            penalties,
            rng,
        )
        self.grids: dict[str, Grid] = {
            c.name: LevelGrid(c, sample.values[c.name])
            if c.type == "categorical"
            else NumericGrid(c, sample.values[c.name], constraints.monotonic.get(c.name, 0))
            for c in columns
        }
        self.places = {name: place for place, name in enumerate(self.grids)}
        self.special: list[Term] = [
            (SpecialTest(c, code),) for c in columns if c.type == "numeric" for code in c.special
        ]
        self.joinable = [name for name in self.grids if name not in constraints.no_interaction]
        if constraints.max_conditions < 2 or not constraints.max_interactions:
            self.joinable = []
        self.last_gains = np.zeros(len(self.joinable))
        self.halves = {name: self.grids[name].halves() for name in self.joinable}

    def run(
        self, on_round: Callable[[], Any], start: Fit | None = None, n_rounds: int = MAX_ROUNDS
    ) -> Fit:
        """Return the model of the least penalized deviance that the rounds meet."""
        fit = best = self._fit(start.terms, start.weights) if start else self._fit(self.special)
        scores = self.sample.scores(fit)
        least, n_stalled = self._loss(fit, scores), 0
        first_joint_round = 0 if start else N_ADDITIVE_ROUNDS
        for number in range(n_rounds):
            # After a round that made the model worse, as when a Newton step overshoots, it is
            # repeated with additions and splits alone. These cannot raise the deviance.
            for only_grows in (False, True):
                new = self._round(fit, scores, number >= first_joint_round, only_grows)
                new_scores = self.sample.scores(new)
                if (
                    loss := self._loss(new, new_scores)
                ) < least + MAX_SETBACK * self.penalties.condition:
                    break
            fit, scores = new, new_scores
            on_round()
            is_stalled = loss > least - self.penalties.condition
            if loss < least:
                best, least = fit, loss
            if number < first_joint_round:
                first_joint_round = number + 1 if is_stalled else first_joint_round
            elif (n_stalled := (n_stalled + 1) * is_stalled) >= PATIENCE:
                break
        return best

    def zoom(self, fit: Fit) -> None:
        """Add points around the ends of the model's ramps, so that they can move by less."""
        ramps = defaultdict(list)
        for ramp in (c for term in fit.terms for c in term if c.kind == "ramp"):
            ramps[ramp.column.name].append(ramp)
        for name, grid in self.grids.items():
            if name in ramps and isinstance(grid, NumericGrid):
                self.grids[name] = grid.zoomed(ramps[name])

    def cost(self, term: Term) -> float:
        return sum(self._condition_cost(condition.column.name) for condition in term)

    def _condition_cost(self, name: str) -> float:
        n_levels = max(self.grids[name].n_levels - 2, 0)
        return self.penalties.condition + self.penalties.level * n_levels

    def _fit(self, terms: Sequence[Term], start: Array | None = None) -> Fit:
        return self.sample.fit(terms, self.penalties.l2, self.constraints.monotonic, start, 1.0)

    def _loss(self, fit: Fit, scores: Array) -> float:
        loss = self.sample.loss(scores) + huber_penalty(fit.weights, self.penalties.l2)
        return 2 * loss + sum(map(self.cost, fit.terms))

    def _round(self, fit: Fit, scores: Array, with_joint: bool, only_grows: bool) -> Fit:
        gradient, hessian = self.sample.derivatives(scores)
        # The ridge that equals Huber's penalty on the largest weight. With more, a strong rule
        # would gain from being split in two.
        ridge = self.penalties.l2 / float(np.abs(fit.weights[1:]).max(initial=1))
        numbers = {term: number for number, term in enumerate(fit.terms)}
        exchanges = []
        for leaving, entering in self._column_changes(fit, gradient, hessian, ridge):
            old, new = (
                [numbers.setdefault((c,), len(numbers)) for c in s] for s in (leaving, entering)
            )
            if max(len(old), len(new)) > 1 and not set(old) & set(new):
                exchanges.append((old, new))
        if with_joint and len(self.joinable) > 1:
            for term in self._joint_rules(fit, gradient, hessian, ridge):
                numbers.setdefault(term, len(numbers))
            for pair, term in self._products(fit):
                exchanges.append((pair, [numbers.setdefault(term, len(numbers))]))
        if not (terms := list(numbers)):
            return fit

        options = Options(
            self.sample.outputs(terms),
            costs=np.array([self.cost(term) for term in terms]),
            sizes=np.ones(len(terms), dtype=int),
            signs=np.array([required_sign(term, self.constraints.monotonic) for term in terms]),
            min_unexplained=MIN_UNEXPLAINED,
            max_correlation=MAX_CORRELATION,
            conflicts=self._overlaps(terms),
            exchanges=[move for move in exchanges if len(move[0]) == 1 or not only_grows],
            is_limited=np.array([len(term) > 1 for term in terms]),
            max_limited=self.constraints.max_interactions,
            n_fixed=len(fit.terms if only_grows else self.special),
        )
        stepwise, size = Stepwise(options, scores, gradient, hessian, ridge), len(fit.terms)
        budget = size + max(MIN_ADDED, size // 2)
        # Growing past the limit and back lets a split in one curve replace a segment of another.
        most = self.constraints.max_rules + (0 if only_grows else 2)
        selected = stepwise.select(list(range(size)), min(budget, most))
        if len(selected) > self.constraints.max_rules:
            selected = stepwise.select(selected, self.constraints.max_rules)
        return self._fit([terms[number] for number in selected], stepwise.weights(selected))

    def _overlaps(self, terms: Sequence[Term]) -> Array:
        by_column, overlaps = defaultdict(list), np.zeros((len(terms), len(terms)), dtype=bool)
        for number, term in enumerate(terms):
            if len(term) == 1:
                by_column[term[0].column.name].append(number)
        for name, numbers in by_column.items():
            for a, b in combinations(numbers, 2):
                overlaps[a, b] = overlaps[b, a] = self.grids[name].overlap(*terms[a], *terms[b])
        return overlaps

    def _column_changes(
        self, fit: Fit, gradient: Array, hessian: Array, ridge: float
    ) -> Iterator[tuple[list[Any], list[Any]]]:
        """Yield changes of each column's own rules, as the conditions that leave and enter."""
        own: dict[str, dict[Any, Array]] = defaultdict(dict)
        for term, weight in zip(fit.terms, fit.weights[1:], strict=True):
            if len(term) == 1:
                own[term[0].column.name][term[0]] = weight
        per_row = np.array([-gradient, hessian], dtype=float)
        for name, grid in self.grids.items():
            residual, size = (
                np.array([np.bincount(grid.codes, output, grid.n_codes) for output in values])
                for values in per_row
            )  # (n_outputs, n_codes)
            effect = sum(np.outer(weight, grid.table(part)) for part, weight in own[name].items())
            sums = Sums(residual + size * effect, size, ridge, self._condition_cost(name) / 5)
            yield from (change for change in grid.changes(list(own[name]), sums) if change[1])

    def _joint_rules(
        self, fit: Fit, gradient: Array, hessian: Array, ridge: float
    ) -> Iterator[Term]:
        """Yield joint rules to try: a parent with the best further condition, or a small change.

        A parent is a single condition, or a joint rule of the model, its source, either whole or
        less one condition. A new rule is scored beside its parent, and in place of the source.
        """
        sources, parents = self._parents(fit)
        if not parents:
            return
        ranked, half = np.argsort(-self.last_gains, kind="stable"), MAX_SCANNED_COLUMNS // 2
        scanned = np.r_[ranked[:half], self.rng.permutation(ranked[half:])[:half]]
        names = [self.joinable[place] for place in scanned]
        histograms, source_gains = self._histograms(fit, sources, parents, gradient, hessian, names)

        moves = [*parents, *parents[: len(sources)]]  # the additions, and then the replacements
        gains, candidates = self._scan(moves, names, histograms, ridge)
        gains[len(parents) :] -= source_gains[:, None]
        self.last_gains[scanned] = gains.max(axis=0)
        ranks = (-gains).argsort(axis=1, kind="stable").argsort(axis=1)
        gains[ranks >= MAX_COLUMNS_PER_PARENT] = -np.inf

        def best(first: int, last: int) -> Iterator[tuple[Term, Any]]:
            part = gains[first:last]
            n_best = min(np.isfinite(part).sum(), N_PROPOSALS)
            for flat in np.argsort(-part, axis=None, kind="stable")[:n_best]:
                move, place = divmod(int(flat) + first * len(names), len(names))
                grid, candidate = self.grids[names[place]], int(candidates[move, place])
                yield moves[move], grid.joint_condition(histograms[place], move, candidate)

        proposals = list(best(len(parents), len(moves)))
        for parent, condition in best(0, len(parents)):
            proposals += [(parent, condition), (parent, self._negated(condition))]
        for source, parent in zip(sources, parents, strict=False):
            for condition in (c for c in fit.terms[source] if c not in parent):
                # The source without this condition, with its opposite, or with its ends moved.
                proposals += [(parent[1:], parent[0]), (parent, self._negated(condition))]
                grid = self.grids[condition.column.name]
                if isinstance(grid, NumericGrid) and condition.kind == "ramp":
                    proposals += [(parent, ramp) for ramp in grid.nudged(condition, self.rng)]
        yield from filter(self._is_allowed, starmap(self._extended, proposals))

    def _scan(
        self, parents: list[Term], names: list[str], histograms: list[Histogram], ridge: float
    ) -> tuple[Array, Array]:
        """Return the (n_parents, n_columns) net gains of the best candidates, and their numbers."""
        signs = np.array([required_sign(parent, self.constraints.monotonic) for parent in parents])
        only_columns = [parent[0].column.name if len(parent) == 1 else None for parent in parents]
        gains = np.full((len(parents), len(names)), -np.inf)
        candidates = np.zeros(gains.shape, dtype=int)
        for place, (name, sums) in enumerate(zip(names, histograms, strict=True)):
            if (every := self.grids[name].joint_gains(sums, ridge, signs)).size:
                candidates[:, place], best = every.argmax(axis=1), every.max(axis=1)
                joins = (best > 0) & [only != name for only in only_columns]
                gains[joins, place] = best[joins].astype(float) - self._condition_cost(name)
        return gains, candidates

    def _products(self, fit: Fit) -> Iterator[tuple[list[int], Term]]:
        """In a small model, yield pairs of rules with a product that could replace both.

        Where classes separate, two steep rules imitate an "and" too well for it to enter alone.
        """
        numbers = range(len(self.special), len(fit.terms))
        pairs = combinations(numbers, 2) if len(numbers) <= MAX_PAIRED_RULES else ()
        for pair, sign in product(pairs, (1, -1)):
            joined: Term = ()
            for number in pair:
                term = fit.terms[number]
                if len(term) == 1 and fit.weights[1 + number, -1] * sign < 0:
                    term = (self._negated(term[0]),)
                for condition in term:
                    joined = self._extended(joined, condition)
            if self._is_allowed(joined):
                yield list(pair), joined

    def _is_allowed(self, term: Term) -> bool:
        """Say whether the term may be a joint rule."""
        names = {condition.column.name for condition in term}
        return (
            1 < len(names) <= len(term) <= self.constraints.max_conditions
            and not names & self.constraints.no_interaction
            and required_sign(term, self.constraints.monotonic) is not None
        )

    def _parents(self, fit: Fit) -> tuple[list[int], list[Term]]:
        """Return the parents that have a source and then the others, and those sources."""
        derived, single = [], []
        for source, term in enumerate(fit.terms):
            if len(term) > 1:
                derived += [(source, term[:i] + term[i + 1 :]) for i in range(len(term))]
                derived += [(source, term)] * (len(term) < self.constraints.max_conditions)
            elif term[0].column.name in self.halves and term[0].kind != "special":
                single.append(term[0])
        # In an interaction such as XOR, no column has an effect of its own to start from.
        halves = [condition for found in self.halves.values() for condition in found]
        single = self._some(single, MAX_PARENTS * 2 // 3)
        single += self._some(halves, MAX_PARENTS - len(single))
        single = [self._negated(c) if self.rng.random() < 0.5 else c for c in single]
        derived = self._some(derived, max(MAX_PARENTS, len(derived) // 3))
        return [s for s, _ in derived], [*(p for _, p in derived), *((c,) for c in single)]

    def _histograms(
        self,
        fit: Fit,
        sources: list[int],
        parents: list[Term],
        gradient: Array,
        hessian: Array,
        names: list[str],
    ) -> tuple[list[Histogram], Array]:
        """Return a histogram for each column, and the deviance that each source saves now."""
        error, size = np.abs(gradient).sum(axis=0), hessian.sum(axis=0)
        importance = error / (error.sum() + 1e-30) + size / size.sum()
        rows, factors = draw_rows(importance, MAX_SCANNED_ROWS, self.rng)
        # Arrays are (n_rows, n_parents), as a histogram adds whole rows. Names follow `Histogram`.
        p = self.sample.outputs(parents).take(rows, axis=1).T
        r, h = ((x[:, rows] * factors).T.astype(np.float32) for x in (-gradient, hessian))
        n_sources, chosen = len(sources), np.zeros(len(parents), dtype=int)
        if len(gradient) > 1:  # a parent is scanned for one output, drawn by the errors under it
            errors = p.T @ (r**2 / (h + h.mean())) + 1e-30
            chosen = (np.log(errors) + self.rng.gumbel(size=errors.shape)).argmax(axis=1)
        r, h = r[:, chosen], h[:, chosen]
        h_source = h[:, :n_sources]
        source = self.sample.outputs([fit.terms[s] for s in sources]).take(rows, axis=1).T
        source = source * fit.weights[1:][sources, chosen[:n_sources]].astype(np.float32)
        source -= (source * h_source).sum(axis=0) / h_source.sum(axis=0)
        hp = h * p
        per_row = np.hstack([r * p, hp * p, hp[:, :n_sources], hp[:, :n_sources] * source])

        offsets = np.cumsum([0, *(self.grids[name].n_codes for name in names)])
        codes = np.array([self.grids[name].codes[rows] for name in names]).T + offsets[:-1]
        starts = np.arange(len(rows) + 1) * len(names)
        one_hot = sparse.csc_array(
            (np.ones(codes.size, np.float32), codes.ravel(), starts), (offsets[-1], len(rows))
        )
        cuts = np.cumsum([len(parents), len(parents), n_sources])
        rp, hpp, hp, hp_source = np.split((one_hot @ per_row).T, cuts)  # (n_parents, all codes)
        total_rp, total_hpp = (x[:, : offsets[1]].sum(axis=1, keepdims=True) for x in (rp, hpp))
        total_hpp += 1e-9
        # An addition is fitted together with its parent, and a replacement with the intercept.
        stacked = (
            np.vstack([rp - hpp * (total_rp / total_hpp), rp[:n_sources] + hp_source]),
            np.vstack([hpp, hpp[:n_sources]]),
            np.vstack([hpp / np.sqrt(total_hpp), hp / np.sqrt(h_source.sum(axis=0))[:, None]]),
        )
        histograms = [Histogram(*(s[:, a:b] for s in stacked)) for a, b in pairwise(offsets)]
        return histograms, (source**2 * h_source).sum(axis=0)

    def _extended(self, term: Term, new: Any) -> Term:
        """Add a condition to a rule, in place of any of the same sort on its column."""

        def sort_of(c: Any) -> tuple[int, str]:
            return self.places[c.column.name], c.operator if c.kind == "ramp" else ""

        return tuple(sorted([new, *(c for c in term if sort_of(c) != sort_of(new))], key=sort_of))

    def _negated(self, condition: Any) -> Any:
        return self.grids[condition.column.name].negated(condition)

    def _some(self, items: list[Any], most: int) -> list[Any]:
        return [items[i] for i in self.rng.permutation(len(items))[:most]]
