"""What nsdt-experiment prints about a run."""

from pathlib import Path

from nsdt.experiments.job import Job, Skip
from nsdt.experiments.plan import Run
from nsdt.records.record import Record, Scores
from nsdt.records.store import rules_path
from nsdt.table.scores import TITLES

N_RULES_SHOWN = 3
SCORES_SHOWN = {"balanced_accuracy", "auc", "r2", "deviance_explained"}


def summarize(run: Run, record: Record, *, is_new: bool, show_rules: bool) -> str:
    data, metrics = record.data, record.metrics
    label = ""
    if data.partial:
        label = " (a sample)"
    elif data.generated:
        label = " (generated)"
    state = f"fitted in {record.fit_seconds:.1f} s" if is_new else "skipped, already finished"
    lines = [
        f"{run}: {state}",
        f"  data        {data.n_rows:,} rows{label}, {record.budget} budget",
        f"  validation  {_scores(metrics.val)}",
    ]
    if metrics.test:
        lines.append(f"  test        {_scores(metrics.test)}")
    if facts := record.rules:
        shares = {"numeric": facts.numeric_validity, "categorical": facts.categorical_validity}
        valid = [f"{share:.1%} of {kind}" for kind, share in shares.items() if share is not None]
        lines.append(f"  rules       {facts.n_rules}; valid nodes: {', '.join(valid) or 'none'}")
    lines.append(f"  record      {run.record_path}")
    path = rules_path(run.job.results_dir, record)
    if show_rules and path.exists():
        lines += ["", _strongest_rules(path)]
    return "\n".join(lines)


def skip_notice(job: Job, reason: Skip) -> str:
    return f"skipped model={job.model_name} protocol={job.protocol_name}: {reason}"


def other_code_warning(n_records: int) -> str:
    records = "1 skipped record was" if n_records == 1 else f"{n_records} skipped records were"
    return f"warning: {records} made by another version of the code; force=true fits again"


def _scores(scores: Scores) -> str:
    shown = scores.model_dump(include=SCORES_SHOWN, exclude_none=True)
    if scores.r2 == scores.deviance_explained:  # as under the squared error
        shown.pop("deviance_explained", None)
    text = ", ".join(f"{TITLES[name]} {value:.4f}" for name, value in shown.items()) or "undefined"
    if scores.agreement is not None:
        text += f"; rules read as true/false agree on {scores.agreement:.1%} of rows"
    return text


def _strongest_rules(path: Path) -> str:
    from nsdt import RuleSet

    return RuleSet.load(path).describe(N_RULES_SHOWN)
