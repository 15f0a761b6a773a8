"""Windows writes redirected output in its code page, as PYTHONIOENCODING=cp1252 does here."""

import io
import sys
from importlib import import_module

import pytest


@pytest.mark.parametrize(
    ("module", "arguments"),
    [
        ("nsdt.cli.app", ["data", "≤→"]),
        ("nsdt.experiments.app", ["--cfg", "job", "only='≤→'"]),
    ],
)
def test_redirected_output_is_utf8(monkeypatch, module, arguments):
    out, err = (io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True) for _ in range(2))
    monkeypatch.setattr(sys, "stdout", out)
    monkeypatch.setattr(sys, "stderr", err)
    monkeypatch.setattr(sys, "argv", ["command", *arguments])
    try:
        import_module(module).main()
    except SystemExit as stop:
        print(stop.code, file=sys.stderr)  # as Python does on exit
    assert "≤→".encode() in out.buffer.getvalue() + err.buffer.getvalue()
