import sys
from pathlib import Path

import pytest

from nsdt.records.environment import source_hash

FILES = {
    "__init__.py": "",
    "model.py": "import numpy\nfrom .layers import Layer\ndef fit():\n    from {}.loss import f\n",
    "layers.py": "raise SystemExit('imported')\n",
    "loss.py": "",
    "plots.py": "",
}


@pytest.mark.parametrize(
    ("edited", "matters"),
    [("model.py", True), ("layers.py", True), ("loss.py", True), ("plots.py", False)],
)
def test_the_hash_covers_what_the_model_is_built_on(tmp_path, monkeypatch, edited, matters):
    hashes = []
    for version, change in enumerate([None, edited]):
        package = tmp_path / str(version) / "own_models"
        package.mkdir(parents=True)
        for file, text in FILES.items():
            (package / file).write_text(text.format("own_models") + "x = 1\n" * (file == change))
        monkeypatch.syspath_prepend(package.parent)
        source_hash.cache_clear()
        hashes.append(source_hash("own_models.model.Model"))
    assert (hashes[0] != hashes[1]) == matters
    assert "own_models" not in sys.modules


def test_installed_libraries_are_left_to_their_versions():
    adapter = "nsdt.models.baselines.adapter.Adapter"
    assert source_hash(adapter, "sklearn.tree.DecisionTreeClassifier") == source_hash(adapter)
    assert source_hash(adapter) != source_hash("nsdt.GNSDTClassifier")


def test_a_rule_models_hash_covers_its_scoring_but_not_its_text_or_sql(monkeypatch):
    read, read_text = set(), Path.read_text
    monkeypatch.setattr(
        Path, "read_text", lambda path, **options: read.add(path) or read_text(path, **options)
    )
    source_hash.__wrapped__("nsdt.models.nsdt.GNSDTClassifier")
    assert {"regularizers", "conditions", "scoring"} <= {p.stem for p in read}
    assert not [path for path in read if path.stem == "text" or path.parent.name == "sql"]
