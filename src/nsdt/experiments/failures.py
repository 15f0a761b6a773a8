"""Errors as one line and an exit status."""

import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from hydra.errors import HydraException, MissingConfigException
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
    except Exception:  # a fault of ours, which Hydra would make a mere warning in a callback
        traceback.print_exc()
        sys.exit(1)


def _one_line(error: Exception) -> str:
    if isinstance(error, MissingMandatoryValue):
        return f"{error.full_key} has no value; add {error.full_key}=... to the command"
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return f"there is no {group} {name!r}; choose from {', '.join(error.options)}"
    text = " ".join(str(error).partition("Config search path")[0].split())
    if unknown := re.match(r"Could not override '(.+?)'\. To append", text):
        key = unknown[1]
        siblings = map(str, getattr(error.__cause__, "parent_node", None) or ())
        close = get_close_matches(key.rpartition(".")[2], list(siblings), n=1)
        hint = f"did you mean {close[0]!r}? If not, " if close else "--help lists the keys; "
        return f"unknown key {key!r}; {hint}write +{key}=... to add it"
    if isinstance(error.__cause__, OmegaConfBaseException):
        return f"{text} {str(error.__cause__).splitlines()[0]}".strip()
    return text
