import gzip
import io
import json
from contextlib import suppress

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nsdt.errors import InputError
from nsdt.files.options import ReadOptions
from nsdt.files.reader import read_training

TABLE = pd.DataFrame(
    {
        "age": [31.0, 45.0, None, 28.0],
        "fee": [1.125, 2.25, 1300.5, -4.0],
        "plan": pd.Categorical(["a, b", "é", "a, b", None]),
        "since": pd.to_datetime(["2024-01-02", "2024-03-25", None, "2023-12-31"]).as_unit("us"),
        "Churn": ["yes", "no", "no", "yes"],
    }
)
CSV = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = CSV.splitlines(keepends=True)


def excel(**sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2)
    return buffer.getvalue()


SAVED = {
    "plain": CSV,
    "semicolons": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "tabs": TABLE.to_csv(index=False, sep="\t", na_rep="NA"),
    "bars": TABLE.to_csv(index=False, sep="|", na_rep="?"),
    "spaces": TABLE.to_csv(index=False, sep=" ", na_rep="NULL"),
    "padded": TABLE.to_csv(index=False, sep=";").replace(";", "  ; "),
    "bom and crlf": "\ufeff" + CSV.replace("\n", "\r\n"),
    "titles": "Churn,,,,\nExported today\n\n" + CSV,
    "group titles": "Person,Money,,,Churn\n" + CSV,
    "empty rows": CSV.replace("\n", "\n,,,,\n\n"),
    "header again": "".join([HEADER, *LINES[:2], "Second region,,,,\n", HEADER, *LINES[2:]]),
    "total": CSV + "Total,1299.875,,,2\n",
    "comments": "# by hand\n" + CSV + "# the end\n",
    "trailing separators": HEADER + "".join(LINES).replace("\n", ",\n"),
    "row names": HEADER + "".join(f"r{i},{line}" for i, line in enumerate(LINES)),
    "day first": TABLE.to_csv(index=False, date_format="%d/%m/%Y"),
    "gzip": gzip.compress(CSV.encode()),
    "parquet": TABLE.to_parquet(),
    "excel": excel(notes=pd.DataFrame({"about": ["text"]}), data=TABLE),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(write, form):
    table = read_training(write(SAVED[form]), " churn")
    pd.testing.assert_frame_equal(table.X, TABLE.drop(columns="Churn"))
    pd.testing.assert_series_equal(table.y, TABLE["Churn"])
    assert table.fingerprint == read_training(write(CSV), "Churn").fingerprint


def test_the_fingerprint_follows_the_content_and_not_its_order(write):
    def fingerprint(frame):
        return read_training(write(frame.to_csv(index=False)), "Churn").fingerprint

    assert fingerprint(TABLE.iloc[::-1, ::-1]) == fingerprint(TABLE)
    assert fingerprint(TABLE.assign(fee=[2.25, 1.125, 1300.5, -4])) != fingerprint(TABLE)
    assert fingerprint(TABLE.assign(Churn=["no", "yes", "no", "yes"])) != fingerprint(TABLE)


def test_skipped_lines_and_rows_without_a_target_are_noted(write):
    table = read_training(write(SAVED["header again"] + "1,2,c,,\n1,2,c,,NA\n"), "Churn")
    assert table.notices == [
        "skipped line 4 (a title), line 5 (the header again)",
        "left out 2 rows with no 'Churn' (the first on line 8)",
    ]
    assert len(table.X) == 4


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (CSV.encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
        (CSV.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
        (CSV.encode("gb18030"), "any name that Python knows", {"encoding": "gb18030"}),
        (TABLE.to_csv(index=False, sep="~"), "--separator", {"separator": "~"}),
        ("\n" * 150 + CSV, "--header-line", {"header_line": 151}),
        (excel(old=TABLE[:2], new=TABLE), "'old', 'new'; choose with --sheet", {"sheet": "New"}),
    ],
    ids=["cp1252", "utf-16", "gb18030", "separator", "header", "sheet"],
)
def test_the_option_that_a_message_names_settles_the_matter(write, content, message, options):
    with pytest.raises(InputError, match=message):
        read_training(write(content), "Churn")
    table = read_training(write(content), "Churn", ReadOptions(**options))
    pd.testing.assert_frame_equal(table.X, TABLE.drop(columns="Churn"))


BAD = {
    "empty": (b"", "empty"),
    "header only": (HEADER, "no rows"),
    "binary": (bytes(range(256)), "not text"),
    "zeros": (bytes(100), "binary"),
    "cut row": (CSV[:-17], "line 5 has 2 cells"),
    "long row": (CSV + "1,2,3,4,5,6\n", "line 6 has 6 cells"),
    "open quote": (CSV + '1,2,c,,"no\n1,2,c,,no\n', "line 6 has a stray or unclosed quote"),
    "cut gzip": (SAVED["gzip"][:-20], "damaged or cut short"),
    "cut parquet": (SAVED["parquet"][:-20], "damaged or cut short"),
    "cut excel": (SAVED["excel"][:-200], "damaged"),
    "old excel": (b"\xd0\xcf\x11\xe0\xa1", "save it as .xlsx"),
    "twin names": (CSV.replace("fee", "age"), "columns 1 and 2 are named 'age'"),
    "misspelled target": (CSV.replace("Churn", "Churned"), "did you mean 'Churned'"),
    "no feature": ("Churn\nyes\nno\n", "no column to learn from"),
    "too wide": (("Churn" + ",a" * 10_000 + "\n") * 2, "past the limit"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_file_gives_one_line_that_names_it(write, fault):
    content, message = BAD[fault]
    with pytest.raises(InputError, match=message) as refusal:
        read_training(write(content), "Churn")
    assert str(refusal.value).startswith("table.csv")
    assert "\n" not in str(refusal.value)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*absent\.csv"):
        read_training(tmp_path / "absent.csv", "y")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["plain", "gzip", "parquet", "excel"]), st.integers(0), st.binary(max_size=4)
)
def test_a_mutated_file_is_read_or_refused(write, form, place, patch):
    content = SAVED[form] if form != "plain" else CSV.encode()
    place %= len(content)
    with suppress(InputError):
        table = read_training(write(content[:place] + patch + content[place + 2 :]), "Churn")
        assert len(table.X) == len(table.y) > 0


def test_numbers_in_excel_are_never_taken_for_thousands(tmp_path):
    book = openpyxl.Workbook()
    for row in [("a", "b", "y"), (1.234, "1,5", 0), (2.345, "2,5", 1)]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    X = read_training(tmp_path / "book.xlsx", "y").X
    assert X.to_dict("list") == {"a": [1.234, 2.345], "b": [1.5, 2.5]}


def test_parquet_types(write):
    frame = pd.DataFrame(
        {
            "flag": [True, False],
            "zip": pd.Categorical(["10", "20"]),
            "wait": pd.to_timedelta([1, 2], "min"),
            "tags": [[1], [2]],
            "y": [0.0, 1.0],
        }
    )
    table = read_training(write(frame.to_parquet()), "y")
    assert table.X.to_dict("list") == {
        "flag": ["True", "False"],
        "zip": ["10", "20"],
        "wait": [60, 120],
    }
    assert table.y.dtype == "int64"


def test_options_survive_json():
    training = ReadOptions(separator="tab", day_first=False, drop=("a",), missing={"b": ("-9",)})
    assert ReadOptions.from_dict(json.loads(json.dumps(training.to_dict()))) == training


@pytest.mark.parametrize("plain", [{"decimal": ";"}, {"separator": ";;"}, {"missing": 3}, [1]])
def test_invalid_options_are_refused(plain):
    with pytest.raises(InputError):
        ReadOptions.from_dict(plain)


def test_a_binary_column_can_be_dropped(tmp_path):
    path = tmp_path / "table.parquet"
    pd.DataFrame({"x": [1, 2], "photo": [b"\xff", b"\xfe"], "y": [0, 1]}).to_parquet(path)
    assert list(read_training(path, "y", ReadOptions(drop=("photo",))).X) == ["x"]
