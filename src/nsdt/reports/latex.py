"""A table as LaTeX, for a document that loads array, booktabs, graphicx and longtable."""

from nsdt.reports.table import Table
from nsdt.reports.writers import is_numeric, one_line, printed_rows

MAX_FLOAT_LINES = 40  # more do not fit on a page
MAX_LINE_LENGTH = 50  # a column with longer text wraps

ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # Braces keep these from joining a neighbour: a dash, or an option of the line break above.
    | {character: "{" + character + "}" for character in "-[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "≤": r"$\le$",
        "≥": r"$\ge$",
        "≠": r"$\ne$",
        "∈": r"$\in$",
        "∉": r"$\notin$",
        "±": r"$\pm$",
        "−": r"$-$",
        "†": r"$\dagger$",
        "²": r"$^2$",
        "→": r"$\to$",
        "…": r"\ldots{}",
    }
)


def escape_latex(text: str) -> str:
    return one_line(text).translate(ESCAPES)


def _alignment(table: Table, index: int) -> str:
    if is_numeric(table, index):
        return "r"
    longest = max(len(cell) for cell in table.column(index) if isinstance(cell, str))
    return "l" if longest <= MAX_LINE_LENGTH else r">{\raggedright\arraybackslash}p{0.5\linewidth}"


def to_latex(table: Table) -> str:
    columns = "".join(_alignment(table, index) for index in range(len(table.header)))
    header, *rows = (
        " & ".join(row) + r" \\"
        for row in printed_rows(table, escape_latex, r"\textbf{{{}}}".format)
    )
    title = table.title.split(". ", 1)[-1]  # LaTeX does the numbering
    caption = rf"\caption{{{escape_latex(f'{title}. {table.caption}')}}}\label{{tab:{table.name}}}"
    head = [r"\toprule", header, r"\midrule"]
    n_lines = sum(1 + max(map(len, row)) // MAX_LINE_LENGTH for row in printed_rows(table, str))
    if n_lines > MAX_FLOAT_LINES:
        lines = [
            r"\begingroup\scriptsize\setlength{\tabcolsep}{2pt}\setlength{\LTcapwidth}{\linewidth}",
            rf"\begin{{longtable}}{{{columns}}}",
            caption + r" \\",
            *[*head, r"\endfirsthead", *head, r"\endhead", *rows, r"\bottomrule"],
            r"\end{longtable}\endgroup",
        ]
    else:
        lines = [
            r"\begin{table}[htbp]\centering\small",
            caption + r"\medskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            *[*head, *rows, r"\bottomrule"],
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join([r"% \usepackage{array, booktabs, graphicx, longtable}", *lines, ""])
