"""What nsdt-experiment prints: a run's results, and an error as one line."""

import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from nsdt.errors import InputError
from nsdt.experiments.job import Job, Skip
from nsdt.experiments.plan import Run
from nsdt.experiments.runner import RunError
from nsdt.records.record import Record, Scores
from nsdt.records.store import rules_path
from nsdt.ruleset import RuleSet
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
        lines += ["", RuleSet.load(path).describe(N_RULES_SHOWN)]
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


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Turn an expected error into one line and the exit status 1."""
    try:
        yield
    except RunError as error:
        sys.exit(f"error: {error}")
    except (InputError, OSError, HydraException, OmegaConfBaseException) as error:
        sys.exit(f"error: {_one_line(error)}")


def _one_line(error: Exception) -> str:
    if isinstance(error, MissingMandatoryValue):
        return f"{error.full_key} has no value; add {error.full_key}=... to the command"
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return f"there is no {group} {name!r}; choose from {', '.join(error.options)}"
    if isinstance(error, OverrideParseException):
        return _unreadable_argument(error)

    # Hydra raises one class for all the mistakes below, so only its text tells them apart.
    text = " ".join(str(error).partition("Config search path")[0].split())
    if match := re.match(r"Could not override '(.+?)'\. To append", text):
        return _unknown_key(match[1], error)
    if match := re.match(r"Ambiguous value for argument '(.+?)'\n", str(error)):
        return _value_with_commas(match[1])
    if isinstance(error.__cause__, OmegaConfBaseException):
        return f"{text} {str(error.__cause__).splitlines()[0]}".strip()
    return text


def _unknown_key(key: str, error: Exception) -> str:
    siblings = [str(name) for name in getattr(error.__cause__, "parent_node", None) or ()]
    close = get_close_matches(key.rpartition(".")[2], siblings, n=1)
    hint = f"did you mean {close[0]!r}? If not," if close else "--help lists the keys;"
    return f"unknown key {key!r}; {hint} write +{key}=... to add it"


def _unreadable_argument(error: OverrideParseException) -> str:
    argument = error.override
    if "=" not in argument:
        example = _quoted("key=two words")
        return f"{argument!r} is not key=value; quote a value with spaces, as in {example}"
    cause = " ".join(error.message.partition("\nSee https:")[0].split())
    return f"cannot read {argument!r} ({cause}); if the value is text, write {_quoted(argument)}"


def _value_with_commas(argument: str) -> str:
    key, _, value = argument.partition("=")
    return (
        f"{argument!r} has several values; add --multirun to sweep over them, "
        f"or write {shlex.quote(f'{key}=[{value}]')} for a list, or {_quoted(argument)} for text"
    )


def _quoted(argument: str) -> str:
    """Quote a value twice: the shell removes the outer quotes, and Hydra the inner ones.

    >>> print(_quoted("dataset.path=data (1).csv"))
    "dataset.path='data (1).csv'"
    """
    key, _, value = argument.partition("=")
    for_hydra = f"{key}={QuotedString(value, Quote.single).with_quotes()}"
    if re.search(r'["$`!]|\\\\', for_hydra):  # double quotes would not protect these
        return shlex.quote(for_hydra)
    return f'"{for_hydra}"'
