"""The benchmark tables, their splits, and the peers that ramp rules are compared with."""

from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, Self

import lightgbm
import numpy as np
import pandas as pd
from omegaconf import OmegaConf
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import GammaRegressor, PoissonRegressor
from sklearn.metrics import accuracy_score, d2_tweedie_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import nsdt

LOSSES = {"regression": "squared_error", "count": "poisson", "severity": "gamma"}
TWEEDIE_POWERS = {"regression": 0, "count": 1, "severity": 2}
METRICS = {
    "binary": "AUC",
    "multiclass": "accuracy",
    "regression": "R²",
    "count": "Poisson deviance explained",
    "severity": "gamma deviance explained",
}
VALIDATION_FOLD, TEST_FOLDS = 0, (1, 2, 3)  # designs are chosen on a quarter that is never tested
DRAWN_SHARE = 0.9  # of the training rows, for each seed in a comparison between seeds


class Table(NamedTuple):
    name: str
    task: str
    X: pd.DataFrame
    y: np.ndarray  # the index of a class, or an amount
    exposure: np.ndarray | None

    def take(self, rows: np.ndarray) -> Self:
        exposure = None if self.exposure is None else self.exposure[rows]
        return self._replace(X=self.X.iloc[rows], y=self.y[rows], exposure=exposure)

    def split(self, fold: int) -> tuple[Self, Self]:
        splitter = KFold if self.task in LOSSES else StratifiedKFold
        train, test = list(splitter(4, shuffle=True, random_state=0).split(self.y, self.y))[fold]
        return self.take(train), self.take(test)

    @property
    def rate(self) -> np.ndarray:
        return self.y if self.exposure is None else self.y / self.exposure

    def predictions(self, model: Any) -> np.ndarray:
        if self.task == "binary":
            return model.predict_proba(self.X)[:, 1]
        return model.predict(self.X)

    def score(self, model: Any) -> float:
        predictions = self.predictions(model)
        if self.task not in LOSSES:
            return (roc_auc_score if self.task == "binary" else accuracy_score)(self.y, predictions)
        power = TWEEDIE_POWERS[self.task]
        return d2_tweedie_score(self.rate, predictions, sample_weight=self.exposure, power=power)


def load(data_dir: str, tasks: list[str]) -> list[Table]:
    """Read the tables that `benchmark/index.csv` lists, by name, task, target and exposure."""
    folder, tables = Path(data_dir) / "benchmark", []
    for entry in pd.read_csv(folder / "index.csv", keep_default_na=False).itertuples():
        if entry.task in tasks:
            X = pd.read_parquet(folder / f"{entry.name}.parquet")
            y = X.pop(entry.target)
            y = y.to_numpy(float) if entry.task in LOSSES else pd.factorize(y, sort=True)[0]
            exposure = X.pop(entry.exposure).to_numpy(float) if entry.exposure else None
            X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
            X.columns = X.columns.str.replace(r"\W", "_", regex=True)  # LightGBM refuses the rest
            tables.append(Table(entry.name, entry.task, X, y, exposure))
    return tables


def draw_rows(rows: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Return a random share of the row numbers, in ascending order."""
    return np.sort(np.random.default_rng(seed).permutation(rows)[: int(share * len(rows))])


def model_config(name: str) -> Any:
    file = resources.files("nsdt.configs") / f"model/{name}.yaml"
    return OmegaConf.create(file.read_text("utf-8"))


def fit_ramp_rules(table: Table, seed: int, **settings: Any) -> Any:
    if table.task not in LOSSES:
        return nsdt.RampRulesClassifier(random_state=seed, **settings).fit(table.X, table.y)
    model = nsdt.RampRulesRegressor(loss=LOSSES[table.task], random_state=seed, **settings)
    return model.fit(table.X, table.y, exposure=table.exposure)


def fit_lightgbm(table: Table, seed: int, threads: int = 1) -> Any:
    """Fit at rate 0.05, until 50 trees in a row do not improve on a held-out 15% of the rows."""
    strata = None if table.task in LOSSES else table.y
    rows = train_test_split(
        np.arange(len(table.y)), test_size=0.15, random_state=seed, stratify=strata
    )
    train, val = map(table.take, rows)
    settings = {"learning_rate": 0.05, "n_estimators": 2000, "early_stopping_round": 50}
    settings |= {"n_jobs": threads, "random_state": seed, "verbose": -1}
    if table.task in LOSSES:
        model = lightgbm.LGBMRegressor(
            objective=LOSSES[table.task].replace("squared_error", "l2"), **settings
        )
    else:
        model = lightgbm.LGBMClassifier(**settings)
    return model.fit(
        train.X,
        train.rate,
        sample_weight=train.exposure,
        eval_X=val.X,
        eval_y=val.rate,
        eval_sample_weight=[val.exposure],
    )


def fit_glm(table: Table) -> Any:
    """Fit a Poisson or gamma GLM that is linear in each number, with a term for each level."""
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")),
        remainder=make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
    )
    glm = (PoissonRegressor if table.task == "count" else GammaRegressor)(alpha=1e-4, max_iter=1000)
    glm.fit(encode.fit_transform(table.X), table.rate, sample_weight=table.exposure)
    return make_pipeline(encode, glm)
