"""Hydra's configs. The tables of `nsdt.datasets.catalog` need no file in dataset/."""

from hydra.core.config_store import ConfigStore

from nsdt.datasets.catalog import OPENML_TABLES, UNSEEN_TABLES

for task, ids in OPENML_TABLES.items():
    for name, openml_id in ids.items():
        table = {"id": openml_id, "task": task, "copy": f"benchmark/{name}.parquet"}
        ConfigStore.instance().store(name, {"defaults": ["openml", "_self_"], **table}, "dataset")

for name in UNSEEN_TABLES:
    loader = {"_target_": "nsdt.datasets.unseen.load", "name": name}
    ConfigStore.instance().store(name, loader, "dataset")
