"""Windows writes redirected output in its code page, as PYTHONIOENCODING=cp1252 does here."""

import ast
import io
import sys
from importlib import import_module
from pathlib import Path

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


def lacks_an_encoding(call):
    """Whether a call reads or writes text in the encoding of the system."""
    name = getattr(call.func, "attr", getattr(call.func, "id", None))
    is_method = isinstance(call.func, ast.Attribute)
    if any(keyword.arg == "encoding" for keyword in call.keywords):
        return False
    if name == "open":
        arguments = call.args if is_method else call.args[1:]
        if not arguments:
            return not call.keywords
        mode = getattr(arguments[0], "value", None)
        return isinstance(mode, str) and set(mode) <= set("rwxat+")
    return is_method and (name, len(call.args)) in [("read_text", 0), ("write_text", 1)]


def calls_without_an_encoding(code):
    calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
    return [ast.unparse(call) for call in calls if lacks_an_encoding(call)]


def test_every_text_file_is_read_and_written_with_an_encoding():
    bad = ["open(p)", "open(p, 'w')", "p.open()", "p.read_text()", "p.write_text(t)"]
    good = ["p.open('rb')", "open(p, encoding='utf-8')", "p.read_text('utf-8')"]
    assert calls_without_an_encoding("\n".join(bad + good)) == bad

    root = Path(__file__).parents[1]
    found = [
        f"{path.relative_to(root)}: {call}"
        for path in [*root.glob("src/**/*.py"), *root.glob("scripts/**/*.py")]
        for call in calls_without_an_encoding(path.read_bytes())
    ]
    assert found == []
