"""Train and score one run."""

import inspect
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from numpy.typing import NDArray
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from threadpoolctl import threadpool_limits

from nsdt.datasets.dataset import Dataset
from nsdt.datasets.noise import add_noise
from nsdt.datasets.splits import Split, split_rows, with_fewer_training_rows
from nsdt.errors import InputError
from nsdt.experiments.plan import Run, load_dataset
from nsdt.records.environment import describe_environment
from nsdt.records.record import DataFacts, Hits, Metrics, Noise, Record, RuleFacts, Scores
from nsdt.rules.ruleset import RuleSet


def fit_and_score(run: Run, *, verbose: bool) -> tuple[Record, RuleSet | None]:
    job = run.job
    clean = load_dataset(job)
    split = split_rows(clean, job.split_seed)
    split = with_fewer_training_rows(split, run.fit.train_share, job.split_seed)
    data, noise = _with_noise(clean, run)
    model = _build(run, verbose)

    # A checkpoint serves only the code that wrote it.
    checkpoint_dir = run.work_dir / run.source_hash
    resumed = any(checkpoint_dir.glob("[!.]*"))
    with threadpool_limits(job.threads):
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(job.threads)
        fit_seconds = _fit(model, data, split, checkpoint_dir)
        val, _ = _score(model, data.X.iloc[split.val], data.y[split.val])
        test = hits = None
        if run.fit.trial is None:
            test, hits = _score(model, data.X.iloc[split.test], data.y[split.test])

    rules = _rule_set(model)
    environment = describe_environment(
        source_hash=run.source_hash, threads=job.threads, gpu=_gpu_name(model)
    )
    record = Record(
        key=run.key,
        dataset=job.dataset_name,
        model=job.model_name,
        variant=run.fit.variant,
        budget=job.budget_name,
        seed=job.seed,
        data=_data_facts(clean, split, job.split_seed),
        settings=run.settings,
        overrides=run.overrides,
        noise=noise,
        trial=run.fit.trial,
        fit_seconds=round(fit_seconds, 3),
        resumed=resumed,
        metrics=Metrics(val=val, test=test),
        rules=None if rules is None else _rule_facts(rules),
        n_splits=_n_splits(model),
        test_hits=hits,
        history=getattr(model, "history_", []),
        best_epoch=getattr(model, "best_epoch_", None),
        environment=environment,
        finished_at=datetime.now(UTC),
    )
    return record, rules


def _with_noise(clean: Dataset, run: Run) -> tuple[Dataset, Noise | None]:
    if run.fit.noise is None:
        return clean, None
    noisy, features = add_noise(clean, seed=run.job.seed, **run.fit.noise)
    return noisy, Noise.model_validate(
        {**run.fit.noise, "seed": run.job.seed, "features": features}
    )


def _build(run: Run, verbose: bool) -> Any:
    try:
        model = instantiate(run.settings, _convert_="all")
    except InstantiationException as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        raise InputError(f"cannot build model {run.job.model_name}: {cause}") from None
    job = run.job
    offered = {
        "random_state": job.seed,
        "accelerator": job.accelerator,
        "n_jobs": job.threads,
        "verbose": verbose,
    }
    if "accelerator" not in model.get_params():  # elsewhere, verbose is not a progress bar
        del offered["verbose"]
    configured = {name for name, value in run.settings.items() if value is not None}
    accepted = model.get_params().keys() - configured
    return model.set_params(**{name: offered[name] for name in offered.keys() & accepted})


def _fit(model: Any, data: Dataset, split: Split, checkpoint_dir: Path) -> float:
    offered = {
        "X_val": data.X.iloc[split.val],
        "y_val": data.y[split.val],
        "checkpoint_dir": checkpoint_dir,
    }
    accepted = offered.keys() & inspect.signature(model.fit).parameters.keys()
    X, y = data.X.iloc[split.train], data.y[split.train]
    start = time.perf_counter()
    model.fit(X, y, **{name: offered[name] for name in accepted})
    return time.perf_counter() - start


def _rule_set(model: Any) -> RuleSet | None:
    rules = getattr(model, "rules_", None)  # other libraries use this name too
    return rules if isinstance(rules, RuleSet) else None


def _gpu_name(model: Any) -> str | None:
    torch = sys.modules.get("torch")
    if torch is None or getattr(model, "accelerator", "cpu") == "cpu":
        return None
    return torch.cuda.get_device_name() if torch.cuda.is_available() else None


def _score(model: Any, X: pd.DataFrame, y: NDArray[Any]) -> tuple[Scores, Hits]:
    probabilities = model.predict_proba(X)
    predicted = np.argmax(probabilities, axis=1)
    scores = {
        "balanced_accuracy": balanced_accuracy_score(y, predicted),
        "auc": roc_auc_score(y, probabilities[:, 1]),
    }
    if (rules := _rule_set(model)) is not None:
        crisp = rules.crisp().predict(X)
        scores["crisp_balanced_accuracy"] = balanced_accuracy_score(y, crisp)
        scores["agreement"] = np.mean(crisp == predicted)
    return Scores(**scores), Hits.pack(y, predicted)


def _rule_facts(rules: RuleSet) -> RuleFacts:
    validity = rules.validity()
    return RuleFacts(
        n_rules=len(rules),
        n_conditions=sum(len(rule.conditions) for rule in rules.rules),
        numeric_validity=validity["numeric"],
        categorical_validity=validity["categorical"],
    )


def _n_splits(model: Any) -> int | None:
    estimator = getattr(model, "estimator_", model)
    if hasattr(estimator, "get_n_leaves"):
        return int(estimator.get_n_leaves()) - 1
    return estimator.complexity_ if type(estimator).__name__ == "FIGSClassifier" else None


def _data_facts(data: Dataset, split: Split, split_seed: int) -> DataFacts:
    n_categorical = data.X.select_dtypes("category").shape[1]
    return DataFacts(
        fingerprint=data.fingerprint,
        partial=data.partial,
        generated=data.generated,
        n_rows=len(data.y),
        n_positive=int(data.y.sum()),
        n_numeric=data.X.shape[1] - n_categorical,
        n_categorical=n_categorical,
        split_seed=split_seed,
        n_train=len(split.train),
        n_val=len(split.val),
        n_test=len(split.test),
    )
