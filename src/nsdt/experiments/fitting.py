"""Train and score one run, and write its files."""

import inspect
import math
import sys
import time
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from threadpoolctl import threadpool_limits

from nsdt.atomic import atomic_path
from nsdt.datasets.dataset import Dataset
from nsdt.datasets.noise import add_noise
from nsdt.datasets.splits import Split
from nsdt.errors import InputError
from nsdt.experiments.job import build_model
from nsdt.experiments.plan import Run, load_dataset, split_dataset
from nsdt.experiments.wandb.tracking import Tracker
from nsdt.models.base import Regressor, TableEstimator
from nsdt.records import store
from nsdt.records.environment import describe_environment
from nsdt.records.record import DataFacts, Hits, Metrics, Noise, Record, RuleFacts, Scores, Setup
from nsdt.ruleset import RuleSet
from nsdt.table.columns import Floats
from nsdt.table.rows import Rows


def fit_and_record(run: Run, tracker: Tracker, *, verbose: bool) -> Record:
    """Train the run's model, score it, and write its record and the files beside that."""
    job = run.job
    split = split_dataset(job, run.fit, run.fold)
    data, noise = _with_noise(load_dataset(job), run)
    setup = _setup(run, split, noise)
    estimator = _build(run, data, verbose)

    # Named by the source hash, so that changed code never resumes from an old checkpoint.
    checkpoint_dir = run.work_dir / run.source_hash
    resumed = any(checkpoint_dir.glob("[!.]*"))
    arguments = _fit_arguments(estimator, data, split, checkpoint_dir=checkpoint_dir)
    if "logger" in inspect.signature(estimator.fit).parameters:
        arguments["logger"] = tracker.start(setup)  # this imports Lightning, before the clock runs
    X, y = data.X.iloc[split.train], data.y[split.train]
    with threadpool_limits(job.threads):
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(job.threads)
        start = time.perf_counter()
        estimator.fit(X, y, **arguments)
        model, full_model = estimator, None
        if run.fit.simplify_to is not None:
            weights = {name: arguments.get(name) for name in ("sample_weight", "exposure")}
            model = estimator.rules_.simplify(X, y, run.fit.simplify_to, **weights)
            full_model = estimator
        fit_seconds = time.perf_counter() - start

        val, _ = _score(model, full_model, data.rows.take(split.val))
        test = predicted = None
        if run.fit.trial is None:
            test, predictions = _score(model, full_model, data.rows.take(split.test))
            y_true = data.y if data.exposure is None else data.rows.y
            predicted = store.Probabilities(split.test, y_true[split.test], predictions)

    rules, network = _rule_set(model), getattr(model, "network_", None)
    record = Record(
        **dict(setup),
        fit_seconds=round(fit_seconds, 3),
        resumed=resumed,
        metrics=Metrics(val=val, test=test),
        rules=None if rules is None else _rule_facts(rules, run),
        n_splits=n_splits(estimator),
        size=model_size(model),
        test_hits=_hits(data, predicted),
        history=getattr(estimator, "history_", []),
        best_epoch=getattr(estimator, "best_epoch_", None),
        has_network=hasattr(network, "state_dict"),
        environment=describe_environment(
            source_hash=run.source_hash, threads=job.threads, gpu=_gpu_name(estimator)
        ),
        finished_at=datetime.now(UTC),
    )
    if predicted is not None:
        store.write_probabilities(job.results_dir, record, predicted)
        if rules is not None:
            names = {"class_names": list(data.class_names)} if data.class_names else {}
            named = replace(rules, notes=rules.notes | names)
            named.save(store.rules_path(job.results_dir, record))
    _write_network(run, record, network)
    store.write_record(job.results_dir, record)  # last, since it marks the run as finished
    return record


def _with_noise(clean: Dataset, run: Run) -> tuple[Dataset, Noise | None]:
    if run.fit.noise is None or run.noise_seed is None:
        return clean, None
    noisy, features = add_noise(clean, seed=run.noise_seed, **run.fit.noise)
    facts = {"seed": run.noise_seed, **run.fit.noise, "features": features}
    return noisy, Noise.model_validate(facts)


def _setup(run: Run, split: Split, noise: Noise | None) -> Setup:
    job, data = run.job, load_dataset(run.job)
    n_categorical = data.X.select_dtypes("category").shape[1]
    facts = DataFacts(
        fingerprint=data.fingerprint,
        partial=data.partial,
        generated=data.generated,
        source=data.source,
        task=data.task,
        n_rows=len(data.y),
        n_positive=int(data.y.sum()) if data.task == "binary" else None,
        n_numeric=data.X.shape[1] - n_categorical,
        n_categorical=n_categorical,
        split_seed=job.split_seed,
        max_train_rows=run.max_train_rows,
        n_train=len(split.train),
        n_val=len(split.val),
        n_test=len(split.test),
    )
    return Setup(
        key=run.key,
        dataset=job.dataset_name,
        model=job.model_name,
        variant=run.fit.variant,
        budget=job.budget_name,
        seed=job.seed,
        fold=run.fold,
        data=facts,
        settings=run.recorded_settings,
        overrides=run.overrides,
        noise=noise,
        trial=run.fit.trial,
    )


def _build(run: Run, data: Dataset, verbose: bool) -> Any:
    """Instantiate the model, and pass it the job's seed and resources if it takes them."""
    job, is_amount = run.job, data.task == "regression"
    remedy = f"the target is an amount, so name its regressor in regression/{job.model_name}.yaml"
    try:
        model = build_model(run.settings, job.model_name)
    except InputError as error:
        is_missing = is_amount and isinstance(error.__cause__, ImportError)
        raise InputError(f"{error}; {remedy}" if is_missing else str(error)) from None
    if isinstance(model, BaseEstimator):
        if is_amount and is_classifier(model):
            raise InputError(f"model {job.model_name} is a classifier; {remedy}")
        if not is_amount and is_regressor(model):
            raise InputError(f"model {job.model_name} is a regressor, and the target has classes")

    arguments: dict[str, Any] = {
        "random_state": job.seed,
        "accelerator": job.accelerator,
        "n_jobs": job.threads,
    }
    # In other libraries, `loss` and `verbose` take other values.
    if isinstance(model, Regressor):
        arguments["loss"] = data.loss
    if isinstance(model, TableEstimator):
        arguments["verbose"] = verbose
    configured = {name for name, value in run.settings.items() if value is not None}
    accepted = model.get_params().keys() - configured
    return model.set_params(**{name: arguments[name] for name in arguments.keys() & accepted})


def _fit_arguments(model: Any, data: Dataset, split: Split, **offered: Any) -> dict[str, Any]:
    """Return the keyword arguments that the model's `fit` takes, of those that a run has."""
    accepted = inspect.signature(model.fit).parameters
    offered |= {"X_val": data.X.iloc[split.val], "y_val": data.y[split.val]}
    for name in ("sample_weight", "exposure", "groups", "time"):
        if (values := getattr(data.rows, name)) is None:
            continue
        if name in ("sample_weight", "exposure") and name not in accepted:
            raise InputError(f"{type(model).__name__}.fit takes no {name}; wrap it in an adapter")
        offered |= {name: values[split.train], f"{name}_val": values[split.val]}
    return {name: value for name, value in offered.items() if name in accepted}


def _score(model: Any, full_model: Any, rows: Rows) -> tuple[Scores, Floats]:
    """Return the scores and the predictions. `full_model` is the model before it was simplified."""
    is_amount = not rows.target.labels
    predict = model.predict if is_amount else model.predict_proba
    predictions = np.asarray(predict(rows.frame), dtype=np.float64)
    # A model without a log link may predict 0 or less, where the deviance is undefined.
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = vars(rows.score(predictions)).copy()

    def agreement(other: NDArray[Any]) -> float:
        is_same = other.argmax(axis=1) == predictions.argmax(axis=1)
        return float(np.average(is_same, weights=rows.score_weight))

    if not is_amount and (rules := _rule_set(model)) is not None:
        crisp = rules.crisp().predict_proba(rows.frame)
        scores["crisp_balanced_accuracy"] = vars(rows.score(crisp))["balanced_accuracy"]
        scores["agreement"] = agreement(crisp)
    if not is_amount and full_model is not None:
        scores["full_model_agreement"] = agreement(full_model.predict_proba(rows.frame))
    recorded = {name: scores.get(name) for name in Scores.model_fields}
    defined = {name: x for name, x in recorded.items() if x is not None and math.isfinite(x)}
    return Scores(**defined), predictions


def _hits(data: Dataset, test: store.Probabilities | None) -> Hits | None:
    """Pack the correct predictions, unless rows have weights or groups, which intervals ignore."""
    is_plain = data.task == "binary" and data.sample_weight is None and data.groups is None
    return Hits.pack(test.y_true, test.y_proba.argmax(axis=1)) if test and is_plain else None


def _write_network(run: Run, record: Record, network: Any) -> None:
    path = store.network_path(run.job.results_dir, record)
    path.unlink(missing_ok=True)  # that of an earlier fit
    if run.job.save_network and record.has_network:
        import torch

        with atomic_path(path) as temporary:
            torch.save(network.state_dict(), temporary)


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


def _rule_set(model: Any) -> RuleSet | None:
    rules = getattr(model, "rules_", model)  # other libraries use this name too
    return rules if isinstance(rules, RuleSet) else None


def n_splits(model: Any) -> int | None:
    """Count the splits of a single tree, or of FIGS."""
    estimator = getattr(model, "estimator_", model)
    if hasattr(estimator, "get_n_leaves"):
        return int(estimator.get_n_leaves()) - 1
    if type(estimator).__name__ in ("FIGSClassifier", "FIGSRegressor"):
        return int(estimator.complexity_)
    return None


def model_size(model: Any) -> int | None:
    """Count one for each time the model tests or weighs a column; for a network, its parameters.

    That is a rule's condition, a tree's split, a coefficient, a factor of an APLR term, or a
    cell of an EBM's table.
    """
    if (rules := _rule_set(model)) is not None:
        return sum(len(rule.conditions) for rule in rules.rules)
    if hasattr(getattr(model, "network_", None), "parameters"):
        return sum(parameter.numel() for parameter in model.network_.parameters())
    estimator = getattr(model, "estimator_", model)
    if hasattr(estimator, "booster_"):  # LightGBM; the dump ends at the best round
        return sum(tree["num_leaves"] - 1 for tree in estimator.booster_.dump_model()["tree_info"])
    if hasattr(estimator, "get_tree_leaf_counts"):  # CatBoost, its symmetric trees unfolded
        return int((estimator.get_tree_leaf_counts() - 1).sum())
    if hasattr(estimator, "get_logit_model"):  # APLR; with two classes, one mirrors the other
        classes = estimator.get_categories()
        classes = classes[:1] if len(classes) == 2 else classes
        return sum(model_size(estimator.get_logit_model(name)) or 0 for name in classes)
    if hasattr(estimator, "get_term_names"):  # APLR; the first term is the intercept
        return sum(term.count("*") + 1 for term in estimator.get_term_names()[1:])
    if hasattr(estimator, "term_scores_"):  # EBM
        return sum(scores.size for scores in estimator.term_scores_)
    if hasattr(estimator, "coef_"):
        return int(estimator.coef_.size)
    if isinstance(getattr(estimator, "estimators_", None), list):  # a forest
        return sum(n_splits(tree) or 0 for tree in estimator.estimators_) or None
    return n_splits(model)
