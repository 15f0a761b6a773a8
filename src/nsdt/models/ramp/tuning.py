"""Fine-tuning: each epoch moves the ramps' ends and the sets' levels, and refits the weights."""

from dataclasses import replace

import numpy as np

from nsdt.fitting.glm import equivalent_ridge, fit_weights, huber_penalty, weighted_grams
from nsdt.models.ramp.constraints import Constraints
from nsdt.models.ramp.penalties import Penalties
from nsdt.models.ramp.sample import Array, Conditions, Sample, scores_of
from nsdt.models.ramp.scans import level_set
from nsdt.models.ramp.search import Model
from nsdt.rules.conditions import LevelSet, Ramp
from nsdt.table.schema import rows_to_learn_from

MAX_STEP_PER_RATE = 32  # an end moves by at most this times the learning rate, in ramp widths
MAX_RAMPS = 200  # that move in one epoch; a larger model's ramps take turns
MIN_WIDTH = 0.2  # of a ramp after an epoch, relative to its width before
DAMPING = 0.01  # Levenberg–Marquardt's, relative to the diagonal
STEP_SIZES = (1.0, 0.4, 0.1)  # tried in turn, until the loss falls
CHUNK_CELLS = 2_000_000

Place = tuple[int, int]  # the index of a rule, and a position in it


def refitted(
    model: Model, sample: Sample, l2: float, constraints: Constraints
) -> tuple[Model, Array]:
    """Return the model with the best weights for its rules, and the rules' outputs."""
    outputs = sample.outputs(model.rules)
    weights = fit_weights(
        outputs,
        sample.targets,
        sample.weight,
        model.weights,
        objective=sample.objective,
        l2=l2,
        signs=constraints.signs(model.rules),
        tolerance=1.0,
    )
    return Model(model.rules, weights), outputs


class FineTuner:
    def __init__(
        self, sample: Sample, penalties: Penalties, constraints: Constraints, learning_rate: float
    ) -> None:
        self.sample, self.penalties, self.constraints = sample, penalties, constraints
        self.max_step = MAX_STEP_PER_RATE * learning_rate

    def run_epoch(self, model: Model, epoch: int) -> tuple[Model, Array]:
        """Return a model whose loss is no higher, and its scores on the sample."""
        model, outputs = self._refitted(model)
        model, scores = self._with_best_levels(model, outputs)
        places = [
            (index, position)
            for index, rule in enumerate(model.rules)
            for position, condition in enumerate(rule)
            if isinstance(condition, Ramp) and condition.low < condition.high
        ]
        if not places:
            return model, scores
        n_turns = -(-len(places) // MAX_RAMPS)
        places = places[epoch % n_turns :: n_turns]
        end_steps, weight_steps = self._gauss_newton_step(model, scores, places)
        loss = self._loss(model, scores)
        for size in STEP_SIZES:
            rules = _with_moved_ends(model.rules, places, size * end_steps)
            weights = model.weights + size * weight_steps
            weights[1:][weights[1:, 0] * np.array(self.constraints.signs(rules)) < 0] = 0
            trial = Model(rules, weights)
            trial_scores = scores_of(weights, self.sample.outputs(rules))
            if self._loss(trial, trial_scores) < loss:
                return trial, trial_scores
        return model, scores

    def _refitted(self, model: Model) -> tuple[Model, Array]:
        return refitted(model, self.sample, self.penalties.l2, self.constraints)

    def _loss(self, model: Model, scores: Array) -> float:
        return self.sample.loss(scores) + huber_penalty(model.weights, self.penalties.l2)

    def _with_best_levels(self, model: Model, outputs: Array) -> tuple[Model, Array]:
        """Move each level into or out of each set if that pays, given the rest of the model."""
        sample, scores = self.sample, scores_of(model.weights, outputs)
        rules = list(model.rules)
        for index, weights in enumerate(model.weights[1:].astype(np.float32)):
            for position, old in enumerate(rules[index]):
                if not isinstance(old, LevelSet) or len(old.column.levels) < 3:
                    continue
                rule, codes = rules[index], sample.values[old.column.name]
                others = sample.outputs([rule[:position] + rule[position + 1 :]])[1]
                gradient, hessian = sample.derivatives(scores)
                slope, curve, counts = (
                    np.bincount(codes, per_row, old.column.n_codes)
                    for per_row in (
                        weights @ gradient * others,
                        weights**2 @ hessian * others**2,
                        None,
                    )
                )
                saved = (
                    -2 * (1 - 2 * old.table) * slope - curve
                )  # the deviance, by flipping a level
                is_learned = counts >= rows_to_learn_from(len(sample))
                flips = (saved > self.penalties.flip_cost) & is_learned
                is_member = (old.table > 0.5) ^ flips
                if not flips.any() or np.ptp(is_member[counts > 0].astype(int)) == 0:
                    continue
                new = level_set(old.column, is_member, bool(is_learned[-2]))
                new = new if is_learned[-1] else new.with_usual_for_missing()
                change = others * (new.table - old.table).astype(np.float32).take(codes)
                if sample.loss(trial := scores + weights[:, None] * change) < sample.loss(scores):
                    rules[index], scores = (*rule[:position], new, *rule[position + 1 :]), trial
        return Model(rules, model.weights), scores

    def _gauss_newton_step(
        self, model: Model, scores: Array, places: list[Place]
    ) -> tuple[Array, Array]:
        """Return the (n_ramps, 2) steps of the ends, in ramp widths, and the weights' steps."""
        n_terms, n_ends = len(model.weights), 2 * len(places)
        row_gradient, row_hessian = self.sample.derivatives(scores)
        gradients = np.zeros((len(scores), n_terms + n_ends))
        grams = np.zeros((*gradients.shape, n_terms + n_ends))
        n_chunk_rows = max(CHUNK_CELLS // gradients.shape[1], 4096)
        for start in range(0, len(self.sample), n_chunk_rows):
            rows = slice(start, start + n_chunk_rows)
            design = outputs_and_derivatives(self.sample.take(rows), model.rules, places)
            gradients += row_gradient[:, rows] @ design.T
            grams += weighted_grams(design, row_hessian[:, rows])

        # Each output has its own weights, so they are eliminated one output at a time.
        terms, ends = slice(n_terms), slice(n_terms, None)
        ridge = equivalent_ridge(model.weights, self.penalties.l2).T
        factors = model.weights[[1 + index for index, _ in places]].repeat(2, axis=0).T
        coupling = grams[:, terms, ends] * factors[:, None]  # (n_outputs, n_terms, n_ends)
        blocks = grams[:, terms, terms] * (1 + 1e-5 * np.eye(n_terms)) + ridge[..., None] * np.eye(
            n_terms
        )
        responses = np.linalg.solve(blocks, coupling)
        hessian = np.einsum("ki,kij,kj->ij", factors, grams[:, ends, ends], factors)
        hessian += np.diag(DAMPING * hessian.diagonal() + self.penalties.end_ridge)
        hessian -= (coupling.transpose(0, 2, 1) @ responses).sum(axis=0)
        steps = np.linalg.solve(hessian, -(gradients[:, ends] * factors).sum(axis=0))
        steps = _within_range(model.rules, places, steps.clip(-self.max_step, self.max_step))
        return steps, -(responses @ steps.ravel()).T


def outputs_and_derivatives(sample: Sample, rules: list[Conditions], places: list[Place]) -> Array:
    """Return `sample.outputs`, above each rule's derivative by both ends of its ramps."""
    design = np.ones((1 + len(rules) + 2 * len(places), len(sample)), dtype=np.float32)
    truths = [sample.truths(rule) for rule in rules]
    for output, factors in zip(design[1:], truths, strict=False):
        factors.prod(axis=0, out=output)
    derivatives = design[1 + len(rules) :].reshape(len(places), 2, -1)
    for (by_low, by_high), (index, position) in zip(derivatives, places, strict=True):
        ramp, truth = _ramp_at(rules, index, position), truths[index][position]
        values = sample.values[ramp.column.name]
        is_on_slope = (truth > 0) & (truth < 1) & (values == values)
        others = np.divide(design[1 + index], truth, where=is_on_slope, out=np.zeros_like(truth))
        if ramp.operator == "above":
            by_low[:], by_high[:] = (truth - 1) * others, -truth * others
        else:
            by_low[:], by_high[:] = truth * others, (1 - truth) * others
    return design


def _ramp_at(rules: list[Conditions], index: int, position: int) -> Ramp:
    ramp = rules[index][position]
    assert isinstance(ramp, Ramp)
    return ramp


def _within_range(rules: list[Conditions], places: list[Place], steps: Array) -> Array:
    """Shorten steps so that each ramp stays within its column's range, and keeps some width."""
    ramps = [_ramp_at(rules, *place) for place in places]
    low, high, lowest, highest = np.array(
        [(r.low, r.high, r.column.low, r.column.high) for r in ramps]
    ).T
    with np.errstate(over="ignore"):
        by_low = np.maximum(steps[::2], (lowest - low) / (high - low))
        by_high = np.minimum(steps[1::2], (highest - high) / (high - low))
    narrowing = np.maximum(by_low, 0) - np.minimum(by_high, 0)
    is_too_narrow = by_low - by_high > 1 - MIN_WIDTH
    factor = np.where(is_too_narrow, (1 - MIN_WIDTH) / narrowing.clip(1e-9), 1)
    return np.column_stack([by_low, by_high]) * factor[:, None]


def _with_moved_ends(
    rules: list[Conditions], places: list[Place], steps: Array
) -> list[Conditions]:
    moved = [list(rule) for rule in rules]
    for (index, position), (by_low, by_high) in zip(places, steps.tolist(), strict=True):
        ramp = _ramp_at(rules, index, position)
        column, width = ramp.column, ramp.high - ramp.low
        low = max(ramp.low + by_low * width, column.low)
        high = min(ramp.high + by_high * width, column.high)
        if low < high:
            moved[index][position] = replace(ramp, low=low, high=high)
    return [tuple(rule) for rule in moved]
