"""The validation metrics that every model's history has for each epoch."""

from nsdt.table.objectives import Array, Objective

# Those that do not depend on the unit of the target, which training has standardized.
LOGGED_METRICS = ("auc", "balanced_accuracy", "r2", "deviance_explained")


def validation_metrics(
    objective: Objective, y: Array, scores: Array, weight: Array
) -> dict[str, float]:
    """Return the metrics that are defined on these rows, from (n_outputs, n_rows) scores."""
    metrics = objective.metrics(y, objective.predictions(scores), weight)
    logged = {f"val_{name}": metrics.get(name) for name in LOGGED_METRICS}
    return {name: value for name, value in logged.items() if value is not None}
