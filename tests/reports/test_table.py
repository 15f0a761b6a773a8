import csv
import html
import io
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from nsdt.reports.table import (
    MISSING,
    NOT_APPLICABLE,
    Number,
    Table,
    bold_best,
    mean_of,
    to_csv,
    to_latex,
    to_markdown,
    to_text,
)

TABLE = Table(
    "table0",
    "Table 0. Scores",
    "Of 50% of rows.",
    ["Name", "Score", "Change"],
    [
        ["a_b", Number(0.8125, 0.01, n_seeds=3, bold=True), Number(-0.02, signed=True)],
        ["=1+1", Number(0.7, n_seeds=1, lacks_seeds=True), Number(-0.0001, signed=True)],
        ["c", MISSING, NOT_APPLICABLE],
    ],
    budget="cpu",
)


def test_markdown():
    assert to_markdown(TABLE) == (
        "**Table 0. Scores.** Of 50% of rows.\n\n"
        "| Name |             Score | Change |\n"
        "| ---- | ----------------: | -----: |\n"
        "| a_b  | **0.812 ± 0.010** | −0.020 |\n"
        "| =1+1 |       0.700 (n=1) |  0.000 |\n"
        "| c    |           missing |    n/a |\n"
    )


def test_csv_keeps_numbers_as_numbers_and_formulas_as_text():
    assert list(csv.reader(io.StringIO(to_csv(TABLE)))) == [
        ["Name", "Score", "Score sd", "Score seeds", "Change", "Budget"],
        ["a_b", "0.8125", "0.01", "3", "-0.02", "cpu"],
        ["'=1+1", "0.7", "", "1", "-0.0001", "cpu"],
        ["c", "", "", "", "", "cpu"],
    ]


def test_latex():
    lines = to_latex(TABLE).splitlines()
    assert r"\caption{Scores. Of 50\% of rows.}\label{tab:table0}\medskip" in lines
    assert r"a\_b & \textbf{0.812 $\pm$ 0.010} & $-$0.020 \\" in lines


@given(st.text("ab_*`[]()<>|&;#!~$\\=я", min_size=1, max_size=12))
def test_any_name_stays_text_in_markdown(name):
    table = Table("t", "T", name, ["Name", "x"], [[name, Number(1)]])
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(to_markdown(table))
    escaped = html.escape(name, quote=False)
    assert re.findall("<td.*?>(.*)</td>", page) == [escaped, "1.000"]
    assert f"</strong> {escaped}</p>" in page


def test_a_name_cannot_break_a_line_or_steer_a_terminal():
    table = Table("t", "T", "", ["Name"], [["a\nb\x1b[2J"]])
    assert to_text(table) == "Name\na b [2J"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("n_repeats", [1, 30], ids=["float", "longtable"])
def test_latex_compiles_whatever_the_names(tmp_path, n_repeats):
    names = ["[x] * \\undefined{ & % # _ ~ ^^5c <b> |", "* x ≤ 3 and y ∈ {é} [0.9→0.1, 2…5] " * 2]
    table = Table(
        "t", "T", names[0], ["Name", "x"], [[n, Number(-1, 0.1)] for n in names] * n_repeats
    )
    (tmp_path / "page.tex").write_text(
        r"\documentclass{article}\usepackage{array, booktabs, graphicx, longtable}"
        f"\\begin{{document}}\n{to_latex(table)}\\end{{document}}",
        encoding="utf-8",
    )
    command = ["pdflatex", "-halt-on-error", "-draftmode", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stdout.decode(errors="replace")


def test_means_and_bold():
    assert mean_of([0.1, 0.2, 0.6]).spread == pytest.approx(0.07**0.5)
    assert (mean_of([]), mean_of([None])) == (MISSING, NOT_APPLICABLE)
    cells = bold_best([Number(0.7004), Number(0.6996), Number(0.699), MISSING])
    assert [cell.bold for cell in cells[:3]] == [True, True, False]
    assert not bold_best([Number(0.7), MISSING])[0].bold
