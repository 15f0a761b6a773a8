"""Train and score one run."""

import inspect
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from threadpoolctl import threadpool_limits

from nsdt.datasets.dataset import Dataset
from nsdt.datasets.noise import add_noise
from nsdt.datasets.splits import Split, split_rows, with_fewer_training_rows
from nsdt.errors import InputError
from nsdt.experiments.model_size import model_size, n_splits
from nsdt.experiments.plan import Run, load_dataset
from nsdt.experiments.scoring import rule_set, score_rows
from nsdt.models.base import Regressor
from nsdt.records.environment import describe_environment
from nsdt.records.record import DataFacts, Hits, Metrics, Noise, Record, RuleFacts
from nsdt.records.store import write_probabilities
from nsdt.ruleset import RuleSet


def fit_and_score(run: Run, *, verbose: bool) -> tuple[Record, RuleSet | None]:
    """Train the run's model and save its test probabilities. Return its record and its rules."""
    job = run.job
    clean = load_dataset(job)
    split = split_rows(clean, job.split_seed, run.fold)
    split = with_fewer_training_rows(split, run.fit.train_share, job.split_seed)
    if (cap := run.fit.max_train_rows) is not None:
        split = with_fewer_training_rows(split, min(cap / len(split.train), 1), job.split_seed)
    data, noise = _with_noise(clean, run)
    estimator = _build(run, data, verbose)

    # Named by the source hash, so that changed code never resumes from an old checkpoint.
    checkpoint_dir = run.work_dir / run.source_hash
    resumed = any(checkpoint_dir.glob("[!.]*"))
    with threadpool_limits(job.threads):
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(job.threads)
        start = time.perf_counter()
        _fit(estimator, data, split, checkpoint_dir)
        model, full_model = estimator, None
        if run.fit.simplify_to is not None:
            X, y = data.X.iloc[split.train], data.y[split.train]
            exposure = None if data.exposure is None else data.exposure[split.train]
            model = estimator.rules_.simplify(X, y, run.fit.simplify_to, exposure=exposure)
            full_model = estimator
        fit_seconds = time.perf_counter() - start

        val, _ = score_rows(model, full_model, data, split.val)
        test = predicted = hits = None
        if run.fit.trial is None:
            test, predicted = score_rows(model, full_model, data, split.test)
            if data.task == "binary":
                hits = Hits.pack(predicted.y_true, predicted.y_proba.argmax(axis=1))

    rules = rule_set(model)
    environment = describe_environment(
        source_hash=run.source_hash, threads=job.threads, gpu=_gpu_name(estimator)
    )
    record = Record(
        key=run.key,
        dataset=job.dataset_name,
        model=job.model_name,
        variant=run.fit.variant,
        budget=job.budget_name,
        seed=job.seed,
        fold=run.fold,
        data=_data_facts(clean, split, run),
        settings=run.settings,
        overrides=run.overrides,
        noise=noise,
        trial=run.fit.trial,
        fit_seconds=round(fit_seconds, 3),
        resumed=resumed,
        metrics=Metrics(val=val, test=test),
        rules=None if rules is None else _rule_facts(rules, run),
        n_splits=n_splits(estimator),
        size=model_size(model),
        test_hits=hits,
        history=getattr(estimator, "history_", []),
        best_epoch=getattr(estimator, "best_epoch_", None),
        environment=environment,
        finished_at=datetime.now(UTC),
    )
    if predicted is not None:
        write_probabilities(job.results_dir, record, predicted)
    return record, rules


def _with_noise(clean: Dataset, run: Run) -> tuple[Dataset, Noise | None]:
    if run.fit.noise is None:
        return clean, None
    seed = run.job.seed if run.noise_seed is None else run.noise_seed
    noisy, features = add_noise(clean, seed=seed, **run.fit.noise)
    return noisy, Noise.model_validate({"seed": seed, **run.fit.noise, "features": features})


def _build(run: Run, data: Dataset, verbose: bool) -> Any:
    """Instantiate the model, and pass it the job's seed and resources if it takes them."""
    try:
        model = instantiate(run.settings, _convert_="all")
    except InstantiationException as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        raise InputError(f"cannot build model {run.job.model_name}: {cause}") from None
    job = run.job
    arguments: dict[str, Any] = {
        "random_state": job.seed,
        "accelerator": job.accelerator,
        "n_jobs": job.threads,
    }
    if data.task != "regression":
        if isinstance(model, BaseEstimator) and is_regressor(model):
            raise InputError(f"model {job.model_name} is a regressor, and the target has classes")
    elif isinstance(model, BaseEstimator) and is_classifier(model):
        raise InputError(
            f"model {job.model_name} is a classifier, and the target is an amount; "
            f"name its regressor in regression/{job.model_name}.yaml"
        )
    elif isinstance(model, Regressor):  # in other libraries, `loss` takes other values
        arguments["loss"] = data.loss
    if "accelerator" in model.get_params():  # in other models, verbose is not a progress bar
        arguments["verbose"] = verbose
    configured = {name for name, value in run.settings.items() if value is not None}
    accepted = model.get_params().keys() - configured
    return model.set_params(**{name: arguments[name] for name in arguments.keys() & accepted})


def _fit(model: Any, data: Dataset, split: Split, checkpoint_dir: Path) -> None:
    arguments = {
        "X_val": data.X.iloc[split.val],
        "y_val": data.y[split.val],
        "checkpoint_dir": checkpoint_dir,
    }
    parameters = inspect.signature(model.fit).parameters
    if data.exposure is not None:
        if "exposure" not in parameters:
            raise InputError(
                f"{type(model).__name__}.fit takes no exposure; wrap it in AdapterRegressor"
            )
        arguments["exposure"] = data.exposure[split.train]
        arguments["exposure_val"] = data.exposure[split.val]
    accepted = arguments.keys() & parameters.keys()
    X, y = data.X.iloc[split.train], data.y[split.train]
    model.fit(X, y, **{name: arguments[name] for name in accepted})


def _gpu_name(model: Any) -> str | None:
    # Not is_available(), which can be true for a card that CUDA cannot start.
    torch = sys.modules.get("torch")
    if torch is None or getattr(model, "accelerator", "cpu") == "cpu":
        return None
    return torch.cuda.get_device_name() if torch.cuda.is_initialized() else None


def _rule_facts(rules: RuleSet, run: Run) -> RuleFacts:
    validity = rules.validity()
    return RuleFacts(
        n_rules=len(rules),
        n_conditions=sum(len(rule.conditions) for rule in rules.rules),
        numeric_validity=validity["numeric"],
        categorical_validity=validity["categorical"],
        file_required=run.fit.trial is None,  # a trial's rules are not saved
    )


def _data_facts(data: Dataset, split: Split, run: Run) -> DataFacts:
    n_categorical = data.X.select_dtypes("category").shape[1]
    return DataFacts(
        fingerprint=data.fingerprint,
        partial=data.partial,
        generated=data.generated,
        source=data.source,
        task=data.task,
        n_rows=len(data.y),
        n_positive=int(data.y.sum()) if data.task == "binary" else None,
        n_numeric=data.X.shape[1] - n_categorical,
        n_categorical=n_categorical,
        split_seed=run.job.split_seed,
        max_train_rows=len(split.train) if run.fit.train_share < 1 else run.fit.max_train_rows,
        n_train=len(split.train),
        n_val=len(split.val),
        n_test=len(split.test),
    )
