"""Fitting ramp rules from start to end: teacher, search, fine-tuning, rounding, final weights."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from tqdm.auto import tqdm

from nsdt.models.inputs import VALIDATION_SHARE, Inputs
from nsdt.models.ramp.binned import BinnedRows
from nsdt.models.ramp.constraints import Constraints
from nsdt.models.ramp.epochs import Epochs
from nsdt.models.ramp.evidence import fewest_sufficient_rules, has_signal
from nsdt.models.ramp.own_teacher import predicted_targets
from nsdt.models.ramp.penalties import ADDITIVE_DISCOUNT, CONDITION_COST, Penalties
from nsdt.models.ramp.proposals import Proposer
from nsdt.models.ramp.pruning import prune
from nsdt.models.ramp.rounding import round_rules
from nsdt.models.ramp.sample import Sample, scores_of
from nsdt.models.ramp.search import Model, search
from nsdt.models.ramp.teacher import fit_teacher
from nsdt.models.ramp.training_rows import (
    TrainingRows,
    fold_positions,
    read_validation_rows,
)
from nsdt.models.ramp.tuning import FineTuner, refitted

# A teacher's predictions hold less noise than labels, so fewer rows find the same rules.
MAX_SEARCH_ROWS = {"teacher": 16_000, "labels": 60_000}
MAX_HISTOGRAM_ROWS = {"teacher": 4_000, "labels": 20_000}
MAX_TUNING_ROWS = {"teacher": 24_000, "labels": 60_000}
MAX_CHECK_ROWS = 8_000
MAX_VALIDATION_ROWS = 30_000
MAX_RULES_WITHOUT_SIGNAL = 5
COST_WITHOUT_SIGNAL = 2.0  # times the usual, on labels in which the teacher found nothing
MAX_SEARCHES = 3  # on labels, each with a better estimate of an amount's noise


class Settings(NamedTuple):
    constraints: Constraints
    l2: float
    learning_rate: float
    max_epochs: int


class Fit(NamedTuple):
    model: Model  # of standardized targets
    sample: Sample
    l2: float
    has_teacher: bool
    epochs: Epochs | None  # None if the search found no rule


class Pipeline:
    def __init__(
        self,
        inputs: Inputs,
        training: TrainingRows,
        settings: Settings,
        options: dict[str, Any],
        rng: np.random.Generator,
        bar: tqdm,
    ) -> None:
        self.inputs, self.training, self.settings = inputs, training, settings
        self.options, self.rng, self.bar = options, rng, bar
        self.labels = training.sample
        self.positions = fold_positions(inputs, training, rng)
        self.is_held_out = self.positions < min(
            VALIDATION_SHARE, MAX_VALIDATION_ROWS / len(self.labels)
        )
        if inputs.given_val is not None:
            self.val = read_validation_rows(inputs.given_val, training)
            self.is_held_out[:] = False
        elif len(np.unique(self.labels.y[self.is_held_out])) < 2:  # too few rows to spare any
            self.val = self.labels
            self.is_held_out[:] = False
        else:
            self.val = self.labels.take(self.is_held_out)

    def from_boosting(self) -> Fit:
        constraints = self.settings.constraints
        self._stage("teacher")
        teacher = fit_teacher(
            self.labels,
            self.training.columns,
            self.positions,
            constraints,
            self.inputs.seed,
            self.bar.update,
        )
        if teacher is None:
            return self.from_labels(constraints)
        held_out = self.labels.take(teacher.held_out)
        if not has_signal(held_out, teacher.held_out_scores):
            n_rules = min(constraints.max_rules, MAX_RULES_WITHOUT_SIGNAL + constraints.n_special)
            return self.from_labels(replace(constraints, max_rules=n_rules), COST_WITHOUT_SIGNAL)
        noise = held_out.remaining_noise(teacher.held_out_scores)
        labels = replace(self.labels, weight=self.labels.weight / np.float32(noise))
        sample = replace(labels, targets=teacher.targets)
        model, penalties = self._taught_search(sample, teacher.additive_share)
        rows = sample.with_columns_of(model.rules).subsample(MAX_CHECK_ROWS, self.rng)
        tuner = FineTuner(rows, penalties, constraints, self.settings.learning_rate)
        model, beats_teacher = fewest_sufficient_rules(model, labels, teacher, tuner)
        if beats_teacher:  # following it further would only blur a sharp step
            return self._finish(model, labels, penalties._replace(flip_cost=CONDITION_COST))
        return self._finish(model, sample, penalties)

    def from_own_teacher(self, teacher: Any) -> Fit:
        self._stage("teacher")
        objective, training = self.labels.objective, self.training
        targets = predicted_targets(teacher, self.inputs)[:, training.rows]
        targets = objective.on_scale(targets, training.scale).astype(np.float32)
        noise = self.labels.remaining_noise(objective.link(targets))
        sample = replace(
            self.labels, targets=targets, weight=self.labels.weight / np.float32(noise)
        )
        model, penalties = self._taught_search(sample)
        return self._finish(model, sample, penalties)

    def from_labels(self, constraints: Constraints, cost_factor: float = 1.0) -> Fit:
        train = self.labels.take(~self.is_held_out)
        rows = train.subsample(MAX_SEARCH_ROWS["labels"], self.rng).in_units_of_noise()
        penalties = Penalties.for_labels(
            self.settings.l2, constraints.max_rules, len(train), float(rows.weight.sum())
        )
        # A rule has a weight for each class, and each can fit some noise.
        penalties = penalties.times(cost_factor * rows.objective.n_outputs**0.5)
        noise, val = 1.0, BinnedRows(self.val, self.training.columns)
        for _ in range(MAX_SEARCHES):
            sample = replace(rows, weight=rows.weight / np.float32(noise))
            model = self._search(sample, constraints, penalties, val, "labels")
            scores = scores_of(model.weights, rows.outputs(model.rules))
            noise, previous = rows.remaining_noise(scores), noise
            if noise > previous / 2:
                break
        sample = replace(rows, weight=rows.weight / np.float32(noise))
        model, epochs = self._fine_tune(model, sample, penalties)
        model = prune(model, sample, self.val, penalties, constraints)
        # The final weights use the held-out rows too, but never the caller's X_val.
        every_row = replace(self.labels, weight=self.labels.weight / np.float32(noise))
        model, _ = refitted(model, every_row, penalties.l2, constraints)
        return Fit(model, every_row, penalties.l2, False, epochs)

    def _taught_search(
        self, sample: Sample, additive_share: float = 0.0
    ) -> tuple[Model, Penalties]:
        constraints, gain = self.settings.constraints, sample.deviance(sample.constant_scores())
        penalties = Penalties.for_teacher(
            self.settings.l2, constraints.max_rules, len(sample), float(sample.weight.sum()), gain
        ).times(1 - ADDITIVE_DISCOUNT * additive_share)
        rows = sample.subsample(MAX_SEARCH_ROWS["teacher"], self.rng)
        return self._search(rows, constraints, penalties, None, "teacher"), penalties

    def _finish(self, model: Model, sample: Sample, penalties: Penalties) -> Fit:
        sample = sample.with_columns_of(model.rules)
        rows = sample.subsample(MAX_TUNING_ROWS["teacher"], self.rng)
        model, epochs = self._fine_tune(model, rows, penalties)
        model, _ = refitted(model, sample, penalties.l2, self.settings.constraints)
        return Fit(model, sample, penalties.l2, True, epochs)

    def _search(
        self,
        sample: Sample,
        constraints: Constraints,
        penalties: Penalties,
        val: BinnedRows | None,
        targets: str,
    ) -> Model:
        self._stage("rule search")
        train = BinnedRows(sample, self.training.columns)
        proposer = Proposer(train, constraints, penalties, MAX_HISTOGRAM_ROWS[targets], self.rng)
        return search(proposer, val, penalties.tolerance, self.bar.update)

    def _fine_tune(
        self, model: Model, sample: Sample, penalties: Penalties
    ) -> tuple[Model, Epochs | None]:
        """Return the model of the best epoch, with its ramps rounded."""
        if not model.rules:
            return model, None
        settings = self.settings
        self._stage("fine-tuning")
        sample = sample.with_columns_of(model.rules)
        tuner = FineTuner(sample, penalties, settings.constraints, settings.learning_rate)
        epochs = Epochs(tuner, model, self.val, self.bar.update)
        if self.options["callbacks"] or self.options["checkpoint_dir"] is not None:
            from nsdt.models.ramp.lightning import run_with_lightning

            run_with_lightning(epochs, settings.max_epochs, self.inputs.seed, self.options)
        else:
            for _ in range(settings.max_epochs):
                epochs.run_one()
        return Model(round_rules(epochs.best.rules, self.labels), epochs.best.weights), epochs

    def _stage(self, name: str) -> None:
        self.bar.set_description(name, refresh=False)
        self.bar.reset()
