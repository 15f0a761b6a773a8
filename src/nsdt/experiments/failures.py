"""Turning an error of nsdt-experiment into one line and the exit status 1."""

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
from nsdt.experiments.runner import RunError


@contextmanager
def exit_on_error() -> Iterator[None]:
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
