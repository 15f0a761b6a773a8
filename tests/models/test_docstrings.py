"""The reference is built from docstrings, so they must agree with the code."""

import ast
import inspect
import re

import pytest

from nsdt import GNSDTRegressor
from nsdt.models.baselines.adapter import Adapter, AdapterRegressor
from nsdt.models.baselines.knn import NearestNeighbors
from tests.models.neural import NEURAL_MODELS

CLASSES = [*(model.func for model in NEURAL_MODELS.values()), Adapter, NearestNeighbors]
CLASSES += [GNSDTRegressor, AdapterRegressor]


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_every_argument_is_documented_with_its_default(cls):
    section = re.split(r"\n\w+\n-+\n", inspect.cleandoc(cls.__doc__))[1]
    entries = re.findall(r"^(\w+) : .*?(?:, default=(.*))?$", section, re.MULTILINE)
    documented = {
        name: ast.literal_eval(default) if default else inspect.Parameter.empty
        for name, default in entries
    }
    assert documented == {name: p.default for name, p in inspect.signature(cls).parameters.items()}
