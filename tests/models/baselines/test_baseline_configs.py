import math
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from hydra.utils import instantiate
from omegaconf import OmegaConf
from sklearn.metrics import balanced_accuracy_score

from nsdt.experiments.job import flatten

NETWORKS = ["snn", "autoint", "ft_transformer"]
NAMES = ["knn", "dtree", "rforest", *NETWORKS, "lightgbm", "ebm"]
PEERS = {"lightgbm": "lightgbm", "ebm": "interpret", "catboost": "catboost", "aplr": "aplr"}


def read(name, *groups):
    paths = (files("nsdt.configs") / group / f"{name}.yaml" for group in groups)
    return OmegaConf.merge({}, *(OmegaConf.load(path) for path in paths if path.is_file()))


def keys(config):
    return dict(flatten(OmegaConf.to_container(config)))


@pytest.mark.parametrize("name", [*NAMES, "linear", "catboost", "aplr"])
def test_learns_a_rare_class_from_an_untidy_table_in_silence(name, capfd, recwarn):
    pytest.importorskip(PEERS.get(name, "sklearn"))
    rng = np.random.default_rng(0)
    size, town = rng.normal(size=1500), rng.choice(list("abcdef"), 1500).astype(object)
    y = np.isin(town, ["b", "e"]) & (size > 0.5)
    size[(rng.random(1500) < 0.1) & ~y] = np.nan
    town[-1], town[-2], y[-2:] = "unseen", None, False
    X = pd.DataFrame({'size, "m"': size, "town": town, "constant": 1.0, "empty": np.nan})

    model = instantiate(read(name, "model"), _convert_="all").set_params(random_state=0)
    model.set_params(**{"max_epochs": 2} if name in NETWORKS else {"n_jobs": 1})
    model.fit(X[:1200], y[:1200])
    assert balanced_accuracy_score(y[1200:], model.predict(X[1200:])) > 0.9
    assert model.predict_proba(X[:0]).shape == (0, 2)
    assert capfd.readouterr() == ("", "")
    assert not [str(w.message) for w in recwarn if w.category in (UserWarning, RuntimeWarning)]


@pytest.mark.parametrize("name", NAMES)
def test_the_search_can_fill_its_trials_with_arguments_of_the_model(name):
    defaults = OmegaConf.load(files("nsdt.configs") / "config.yaml").search
    search = OmegaConf.merge(defaults, read(name, "search"))
    space = keys(search.space)
    assert space.keys() <= keys(read(name, "model")).keys()
    assert search.n_trials == 16
    assert math.prod(map(len, space.values())) >= search.n_trials


@pytest.mark.parametrize("name", NETWORKS)
def test_values_tuned_at_the_cpu_budget_do_not_reach_the_published_networks(name):
    assert keys(read(name, "search").space).keys() <= keys(read(name, "budget/paper")).keys()


@pytest.mark.parametrize("name", [*NETWORKS, "tabm"])
def test_a_networks_defaults_are_the_cpu_budget(name):
    model = instantiate(read(name, "model"), _convert_="all", class_weight=None)
    assert OmegaConf.create(model.get_params()) == OmegaConf.create(type(model)().get_params())
