import threading
from dataclasses import replace

import pytest

from nsdt.datasets import census, credit, download, higgs, insurance
from tests.datasets.mock_openml import N_CENSUS_TRAIN, N_ROWS, MockOpenML


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path_factory):
    """OpenML is a loopback mock in every test here, so that none can reach the real one."""
    home = tmp_path_factory.getbasetemp() / "openml"
    monkeypatch.setattr(download, "RETRY_PAUSES", (0, 0, 0))
    with MockOpenML() as mock:
        monkeypatch.setenv("NSDT_OPENML_SERVER", f"{mock.url}/api/v1/xml")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("XDG_CONFIG_HOME", str(home))
        monkeypatch.setenv("OPENML_CACHE_DIR", str(home / "cache"))
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        mock.closing.set()
        mock.shutdown()


@pytest.fixture
def small_census(monkeypatch):
    """Census, as if its two files were as short as the made-up ones."""
    files = dict(zip(census.SOURCE.files, (N_CENSUS_TRAIN, N_ROWS - N_CENSUS_TRAIN), strict=True))
    monkeypatch.setattr(census, "SOURCE", replace(census.SOURCE, files=files))
    return census


@pytest.fixture(params=["higgs", "census", "credit", "insurance"])
def loader(request, small_census):
    modules = {"higgs": higgs, "census": small_census, "credit": credit, "insurance": insurance}
    return modules[request.param]
