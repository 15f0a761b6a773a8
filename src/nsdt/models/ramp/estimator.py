"""What the classifier and the regressor of ramp rules share."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from nsdt.fitting.refit import with_rounded_weights
from nsdt.limits import MAX_RULES, check_memory
from nsdt.models.inputs import Inputs
from nsdt.models.ramp import training_rows
from nsdt.models.ramp.constraints import Constraints, check_monotonic, check_names, check_special
from nsdt.models.ramp.pipeline import MAX_SEARCH_ROWS, Pipeline, Settings
from nsdt.models.rule_model import RuleEstimator
from nsdt.models.settings import POSITIVE, Allowed, whole
from nsdt.rules.rule import Rule


def _is_teacher(value: Any) -> bool:
    predicts = hasattr(value, "predict") or hasattr(value, "predict_proba")
    return value is None or value == "boosting" or (predicts and not isinstance(value, type))


class RampRulesEstimator(RuleEstimator):
    max_rules: int
    max_conditions: int
    monotonic_cst: Mapping[str, int] | Sequence[int] | None
    special: Mapping[str, Sequence[float]] | None
    no_interaction: Sequence[str] | None
    teacher: Any
    l2: float
    learning_rate: float
    max_epochs: int

    _allowed: ClassVar[dict[str, Allowed]] = {
        "max_rules": whole(1, MAX_RULES),
        "max_conditions": whole(1),
        "teacher": Allowed("'boosting', None or an estimator", _is_teacher),
        "l2": POSITIVE,
    }

    def _isolated(self, seed: int) -> AbstractContextManager[Any]:
        # BLAS sums in an order that depends on its threads, and the search would follow suit.
        return threadpool_limits(1, user_api="blas")

    def _fit(self, inputs: Inputs, options: dict[str, Any]) -> None:
        frame, rng = inputs.rows.frame, np.random.default_rng(inputs.seed)
        special = check_special(self.special, frame, self.max_rules)
        no_interaction = check_names("no_interaction", self.no_interaction, frame.columns.tolist())
        way_out = "lower max_rules, use fewer rows or columns, or merge any rare classes"
        check_memory(self._peak_bytes(inputs), way_out)
        training = training_rows.read_training_rows(inputs, special, rng)
        monotonic = check_monotonic(self.monotonic_cst, training.all_columns, inputs.objective)
        n_special = sum(len(c.special) for c in training.columns if c.type == "numeric")
        constraints = Constraints(
            self.max_rules, self.max_conditions, monotonic, no_interaction, n_special
        )
        settings = Settings(constraints, self.l2, self.learning_rate, self.max_epochs)

        with tqdm(disable=not self.verbose, leave=False, unit=" steps") as bar:
            pipeline = Pipeline(inputs, training, settings, options, rng, bar)
            if self.teacher is None:
                fit = pipeline.from_labels(constraints)
            elif isinstance(self.teacher, str):
                fit = pipeline.from_boosting()
            else:
                fit = pipeline.from_own_teacher(self.teacher)

        self.history_ = fit.epochs.history if fit.epochs else []
        self.best_epoch_ = fit.epochs.best_epoch if fit.epochs else None
        some_rows = fit.sample.take(slice(None, None, 1 + len(fit.sample) // 10_000))
        mean_outputs = np.average(
            some_rows.outputs(fit.model.rules), axis=1, weights=some_rows.weight
        )
        unweighted = [Rule(0.0, conditions) for conditions in fit.model.rules]
        intercept, rules = with_rounded_weights(
            unweighted,
            fit.model.weights,
            mean_outputs,
            training.scale,
            inputs.objective.score_spread(inputs.rows.y, inputs.rows.weight),
        )
        self._set_rules(
            inputs,
            training.all_columns,
            intercept,
            rules,
            monotonic=monotonic,
            no_interaction=sorted(no_interaction),
            has_teacher=fit.has_teacher,
            l2=self.l2,
            # The increase of l2 is stored per row, so a refit on fewer rows is not shrunk more.
            l2_per_row=max(fit.l2 - self.l2, 0) / len(inputs.rows),
        )

    def _peak_bytes(self, inputs: Inputs) -> int:
        """Estimate the memory that the fit needs beyond the table itself."""
        n_all_rows, n_columns = inputs.rows.frame.shape
        n_rows, n_outputs = min(n_all_rows, training_rows.MAX_ROWS), inputs.objective.n_outputs
        n_search_rows = min(
            n_rows, MAX_SEARCH_ROWS["labels" if self.teacher is None else "teacher"]
        )
        n_rules = min(self.max_rules, n_rows)
        n_candidates = 2.5 * n_rules + 140
        values = 8 * n_rows * min(n_columns, training_rows.MAX_COLUMNS)
        stages = (
            3 * values + 100 * n_rows * n_outputs,  # the teacher
            n_candidates * (16 * n_search_rows + 24 * n_outputs * n_candidates),  # the search
            8 * n_rows * n_rules,  # the final weights
        )
        return int(values + 24 * n_all_rows * n_outputs + max(stages))
