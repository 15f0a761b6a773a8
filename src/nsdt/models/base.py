"""The base classes of all estimators: input checks, `fit`, labels and prediction.

A subclass declares its settings as dataclass fields, and implements `_fit` and `_predict_proba`
or `_predict`. One that trains with Lightning implements `_fit_network` in place of `_fit`.
"""

import copy
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from nsdt.models.inputs import Inputs, check_inputs
from nsdt.models.settings import check_settings, to_builtin
from nsdt.models.training import GLOBAL_STATE_LOCK
from nsdt.table.columns import Floats
from nsdt.table.frames import matching_frame
from nsdt.table.rows import Rows


@dataclass(kw_only=True, repr=False, eq=False)
class TableEstimator(BaseEstimator):
    """An estimator that takes a DataFrame and owns its preprocessing."""

    random_state: Any = None

    def check_settings(self) -> None:
        """Raise an error that names the first constructor argument with a bad value."""
        check_settings(self)

    def _train(self, X: Any, y: Any, given: dict[str, Any], **options: Any) -> Self:
        """Check the arguments of `fit`, which are `given` by name, and call `_fit`."""
        self.check_settings()
        # A copy trains, because scikit-learn forbids `fit` to convert the settings in place.
        params = to_builtin(self.get_params(deep=False))
        trained = copy.copy(self).set_params(**params)
        with GLOBAL_STATE_LOCK:  # scikit-learn's input checks change the warnings filters
            inputs = check_inputs(X, y, seed=self._seed(), **trained._task_settings(), **given)
        trained._fit(inputs, **options)
        self.__dict__.update({k: v for k, v in vars(trained).items() if k not in params})
        return self._fitted(inputs)

    def _fit(self, inputs: Inputs) -> None:
        raise NotImplementedError

    def _task_settings(self) -> dict[str, Any]:
        raise NotImplementedError

    def _frame(self, X: Any) -> pd.DataFrame:
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit first")
        return matching_frame(X, self._names, type(self).__name__, self._needed_columns())

    def _needed_columns(self) -> Collection[str]:
        return self._names

    def _seed(self) -> int:
        source = self.random_state
        if isinstance(source, np.random.RandomState):
            source = source.randint(2**31)
        # None draws from the system, so the caller's global random state is never touched.
        return int(np.random.default_rng(source).integers(2**31))

    def _fitted(self, inputs: Inputs) -> Self:
        self._names, self._target = inputs.rows.frame.columns.tolist(), inputs.rows.target
        self.n_features_in_ = len(self._names)
        self.__dict__.pop("feature_names_in_", None)
        if inputs.has_text_names:
            self.feature_names_in_ = np.array(self._names, dtype=object)
        if len(inputs.classes):
            self.classes_ = inputs.classes
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class Classifier(ClassifierMixin, TableEstimator):
    class_weight: Any = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit to a table and its classes.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            A pandas, Polars or Arrow table, a dict of columns or an array. Numbers, dates and
            durations are ordered; text, booleans and categories are levels.
        y : array-like of shape (n_rows,)
            The labels, of at most 100 classes.
        sample_weight : array-like of shape (n_rows,), optional
            Whole numbers are counts of rows, and other weights are relative.
        groups, time : array-like of shape (n_rows,), optional
            Each row's customer, say, or its date. Validation then holds out whole groups, or the
            latest rows. These, like the weights, may also be the name of a column of X, which is
            then not a feature.
        X_val, y_val, sample_weight_val : optional
            The validation rows. A model that needs some and gets none holds out a share of X.

        Returns
        -------
        self
        """
        roles = {"sample_weight": sample_weight, "groups": groups, "time": time}
        val = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        return self._train(X, y, roles | val)

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class, in the order of `classes_`.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            A pandas, Polars or Arrow table is matched by column name, and an array by position.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        return self._predict_proba(self._frame(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's likeliest class.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _predict_proba(self, frame: pd.DataFrame) -> Floats:
        raise NotImplementedError

    def _task_settings(self) -> dict[str, Any]:
        return {"class_weight": self.class_weight}


@dataclass(kw_only=True, repr=False, eq=False)
class Regressor(RegressorMixin, TableEstimator):
    loss: str = "squared_error"

    # With metadata routing, cross-validation passes the exposure without being asked.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"exposure": True}
    __metadata_request__score: ClassVar[dict[str, bool]] = {"exposure": True}

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        exposure: Any = None,
        groups: Any = None,
        time: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        exposure_val: Any = None,
    ) -> Self:
        """Fit to a table and its amounts.

        Parameters
        ----------
        X, sample_weight, groups, time, X_val, y_val, sample_weight_val
            As in `RampRulesClassifier.fit`.
        y : array-like of shape (n_rows,)
            At least 0 for the Poisson loss, and above 0 for the gamma loss.
        exposure : array-like of shape (n_rows,) or str, optional
            The time or volume over which each `y` arose, above 0. `predict` is then per unit of it.
            If it names a column of X, `score` and cross-validation find it there too.
        exposure_val : array-like, optional
            The exposure of the validation rows.

        Returns
        -------
        self
        """
        roles = {"sample_weight": sample_weight, "groups": groups, "time": time}
        val = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        exposures = {"exposure": exposure, "exposure_val": exposure_val}
        return self._train(X, y, roles | val | exposures)

    def predict(self, X: Any) -> Floats:
        """Return each row's expected amount, per unit of exposure if the fit had exposure.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            A pandas, Polars or Arrow table is matched by column name, and an array by position.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._predict(self._frame(X))

    def _predict(self, frame: pd.DataFrame) -> Floats:
        raise NotImplementedError

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> float:
        """Return R². If the fit had exposure, it compares `y` with the rate times the exposure.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
        exposure : array-like of shape (n_rows,), optional
            By default the column of X that the fit had as its exposure.
        """
        frame = self._frame(X)
        if self._target.exposure is None and exposure is None:
            return super().score(X, y, sample_weight)
        rows = Rows.like(frame, self._target, y, sample_weight, exposure)
        expected = self._predict(frame) * np.asarray(rows.exposure)
        return float(r2_score(rows.amounts, expected, sample_weight=rows.sample_weight))

    def _task_settings(self) -> dict[str, Any]:
        return {"loss": self.loss}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss != "squared_error"
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class EpochEstimator(TableEstimator):
    """An estimator that trains a network with Lightning, and sets `history_` and `best_epoch_`."""

    accelerator: str = "cpu"
    verbose: bool = False

    def _fit(self, inputs: Inputs, **options: Any) -> None:
        from nsdt.models.training.devices import isolated  # only these estimators load torch

        settings = self.get_params(deep=False)
        options |= {name: settings.pop(name) for name in ("accelerator", "verbose")}
        with isolated(inputs.seed):
            self._fit_network(inputs, options | {"settings": repr(settings)})

    def _fit_network(self, inputs: Inputs, options: dict[str, Any]) -> None:
        """Build the network and train it. `options` go to `trainer.train`."""
        raise NotImplementedError


@dataclass(kw_only=True, repr=False, eq=False)
class NeuralClassifier(Classifier, EpochEstimator):
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        callbacks: Sequence[Any] | None = None,
        logger: Any = None,
        checkpoint_dir: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Train on a table and its classes.

        A fit prints nothing unless `verbose`, and leaves the global random state alone. Fits in
        threads take turns, so use processes to fit in parallel.

        Parameters
        ----------
        X, y, sample_weight, groups, time
            As in `RampRulesClassifier.fit`.
        X_val, y_val, sample_weight_val : optional
            The validation rows that choose the best epoch. Without them, 15% of the rows are held
            out, or 50,000 if that is fewer.
        callbacks : sequence of Lightning callbacks, optional
        logger : Lightning logger, optional
            It gets each entry of `history_` as that epoch ends.
        checkpoint_dir : path, optional
            Each epoch is saved there, and the same fit resumes from it.

        Returns
        -------
        self
        """
        roles = {"sample_weight": sample_weight, "groups": groups, "time": time}
        options = {"callbacks": callbacks, "logger": logger, "checkpoint_dir": checkpoint_dir}
        val = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        return self._train(X, y, roles | val, **options)


@dataclass(kw_only=True, repr=False, eq=False)
class NeuralRegressor(Regressor, EpochEstimator):
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        exposure: Any = None,
        groups: Any = None,
        time: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        exposure_val: Any = None,
        callbacks: Sequence[Any] | None = None,
        logger: Any = None,
        checkpoint_dir: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Train on a table and its amounts.

        Parameters
        ----------
        X, y, sample_weight, exposure, groups, time, exposure_val
            As in `RampRulesRegressor.fit`.
        X_val, y_val, sample_weight_val, callbacks, logger, checkpoint_dir
            As in `NSDTClassifier.fit`.

        Returns
        -------
        self
        """
        roles = {"sample_weight": sample_weight, "groups": groups, "time": time}
        val = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        options = {"callbacks": callbacks, "logger": logger, "checkpoint_dir": checkpoint_dir}
        exposures = {"exposure": exposure, "exposure_val": exposure_val}
        return self._train(X, y, roles | val | exposures, **options)
