import pytest

from nsdt.reports.document import Picture
from nsdt.reports.report import write_report
from tests.reports.made_up import save


@pytest.fixture
def render(tmp_path, monkeypatch):
    """Report on some records in tmp_path/mine, without the figures, which are slow."""
    monkeypatch.setattr(Picture, "write", lambda *_: None)
    return lambda records, rules=None: write_report(save(tmp_path / "mine", records, rules))
