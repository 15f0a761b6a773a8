"""The reference is built from docstrings, so they must agree with the code."""

import inspect
import re

import pytest

from nsdt.models.baselines.adapter import Adapter, AdapterRegressor
from nsdt.models.baselines.autoint import AutoIntClassifier
from nsdt.models.baselines.ft_transformer import FTTransformerClassifier
from nsdt.models.baselines.knn import NearestNeighbors
from nsdt.models.baselines.neural import NetworkClassifier
from nsdt.models.baselines.snn import SNNClassifier
from nsdt.models.baselines.tabm import TabMClassifier
from nsdt.models.nsdt import GNSDTClassifier, GNSDTRegressor, NSDTClassifier, NSDTRegressor

NETWORKS = (SNNClassifier, AutoIntClassifier, FTTransformerClassifier, TabMClassifier)
# Each class, and the classes that its docstring refers to for further arguments.
REFERS_TO = {
    **dict.fromkeys((NSDTClassifier, NetworkClassifier, Adapter, NearestNeighbors), ()),
    **dict.fromkeys(NETWORKS, (NetworkClassifier,)),
    **dict.fromkeys((GNSDTClassifier, NSDTRegressor), (NSDTClassifier,)),
    GNSDTRegressor: (NSDTRegressor, NSDTClassifier),
    AdapterRegressor: (),
}


def documented(cls):
    _, _, section = inspect.cleandoc(cls.__doc__).partition("Parameters\n----------\n")
    entries = re.findall(r"^\w[\w, ]*\w(?= :|$)", re.split(r"\w+\n-+\n", section)[0], re.MULTILINE)
    return {name for entry in entries for name in entry.split(", ")}


@pytest.mark.parametrize("cls", REFERS_TO, ids=lambda cls: cls.__name__)
def test_every_argument_is_documented(cls):
    own, arguments = documented(cls), set(inspect.signature(cls).parameters)
    assert own <= arguments <= own.union(*map(documented, REFERS_TO[cls]))
