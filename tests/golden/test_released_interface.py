"""Names, flags and config keys may be added, but what a release had must keep working."""

import json
import pkgutil
from pathlib import Path

import pytest

from tests.golden.interface import command_parameters, keys_of, parameters

RELEASES = sorted(Path(__file__).parent.glob("*/interface.json"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.parent.name)
def released(request):
    return json.loads(request.param.read_text())


def takes_the_same_calls(old, new):
    """Old parameters keep their places and defaults, and new ones have a default."""
    old, new = old.split(), new.split()
    positional = [name.rstrip("=") for name in old if not name.startswith("*")]
    is_optional = {name.strip("*="): name.endswith("=") or name.startswith("**") for name in new}
    was_required = {name.strip("*") for name in old if not name.endswith("=")}
    return (
        [name.rstrip("=") for name in new[: len(positional)]] == positional
        and all(name.strip("*=") in is_optional for name in old)
        and all(optional or name in was_required for name, optional in is_optional.items())
    )


@pytest.mark.parametrize(
    ("new", "is_compatible"),
    [
        ("X y= *seed=", True),
        ("X y= weight= *seed= *verbose=", True),
        ("y= X *seed=", False),
        ("X y *seed=", False),
        ("X y=", False),
        ("X *y= *seed=", False),
        ("X y= *seed= *verbose", False),
    ],
)
def test_the_comparison_of_signatures(new, is_compatible):
    assert takes_the_same_calls("X y= *seed=", new) == is_compatible


def test_every_python_name_takes_the_same_calls(released):
    now = {path: parameters(pkgutil.resolve_name(path)) for path in released["names"]}
    broken = {
        path: (old, now[path])
        for path, old in released["names"].items()
        if old is not None and not takes_the_same_calls(old, now[path])
    }
    assert broken == {}


def test_every_command_takes_the_same_arguments_and_flags(released):
    now = command_parameters()
    for command, old in released["commands"].items():
        new = now[command]
        assert set(old) <= set(new), command
        assert [flag for flag in new if new[flag] and not old.get(flag)] == [], command
        arguments = [name for name in old if not name.startswith("-")]
        assert [name for name in new if not name.startswith("-")][: len(arguments)] == arguments


def test_every_config_choice_has_the_same_keys(released):
    for choice, keys in released["config"].items():
        assert set(keys.split()) <= set(keys_of(choice)), choice
