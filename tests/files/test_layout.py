"""Which rows and columns are the table. Each case is tried as CSV and as a workbook."""

import re

import pandas as pd
import pytest

from nsdt.errors import InputError
from nsdt.files.options import Names
from tests.files.sources import read, workbook


@pytest.fixture(params=["csv", "xlsx"])
def save(request, write):
    """Save lines of comma-separated cells as a spreadsheet program would."""

    def save(*lines):
        rows = [line.split(",") for line in lines]
        if request.param == "xlsx":
            typed = [[int(c) if c.isdigit() else c or None for c in row] for row in rows]
            return write(workbook(typed))
        width = max(map(len, rows))
        return write("".join(",".join(row + [""] * (width - len(row))) + "\n" for row in rows))

    return save


HEADER = "id,age,income,plan"
ROWS = ["ann,31,1200,gold", "bob,45,900,basic", "cy,28,,gold", "di,52,3100,basic"]


def test_names_lose_only_their_padding(save):
    assert read(save(" unit  price ,a\u00a0b,y", "1,2,3"), "y").names == [
        "unit  price",
        "a\u00a0b",
        "y",
    ]


def test_parquet_names_are_exact(write):
    names = [" a ", "a", "unit  price"]
    assert read(write(pd.DataFrame([[1, 2, 3]], columns=names).to_parquet())).names == names


def test_the_closest_spelling_of_a_name_wins():
    names = Names(["a b", "a  b", " a b", "A B", "Unit  Price"], "file")
    wanted = ["a b", "a  b", " a b", "a  b ", "A  B", "unit price"]
    assert [names.find(name, "") for name in wanted] == [0, 1, 2, 1, 3, 4]
    with pytest.raises(InputError, match="columns 1 and 2 and 3 are named 'A b'"):
        names.find("A b", "")


@pytest.mark.parametrize("n_rows", [1, 2, 4])
@pytest.mark.parametrize(
    "units",
    [
        ",years,EUR,",
        ",[a],,",
        ",,%,",
        "-,(Jahre),-,-",
        "text,yrs,k€ / month,0/1",
        ",Jahre,Franken,",
        "1,years,EUR,",
        "string,int,float,string",
    ],
)
def test_a_row_of_units_is_skipped(save, units, n_rows):
    table = read(save(HEADER, units, *ROWS[:n_rows]), "age", "income")
    assert table.lines == list(range(3, 3 + n_rows))
    assert table.notices == "skipped line 2 (units or a second header row)"


@pytest.mark.parametrize("n_rows", [0, 1, 4])
@pytest.mark.parametrize(
    "first",
    [
        "ed,,,",
        ",,,gold",
        ",,,EUR",
        "m,,,kg",
        ",NA,?,",
        ",unknown,refused,",
        ",(blank),[redacted],",
        ",#N/A,not given,",
        ",old,,",
        ",none given,none given,",
        "ed,old,rich,gold",
        ",40,EUR,",
        "kg,40,,EUR",
        ",DK,RF,",
    ],
)
def test_a_first_row_with_missing_cells_is_kept(save, first, n_rows):
    table = read(save(HEADER, first, *ROWS[:n_rows]), "age", missing={"age": ("DK", "RF")})
    assert (table.lines, table.notices) == (list(range(2, 3 + n_rows)), "")


def test_descriptions_and_units_are_skipped_under_a_repeated_header_too(save):
    top = ["a,b,c,d", "Customer,Age now,Pay,Visits", ",years,EUR,"]
    table = read(save(*top, "ann,1,2,3", *top, "bob,4,5,6"), "b")
    assert table.lines == [4, 8]


SURVEY = [
    "Respondent,Gender,Devices,,,,,,,,Pets,",
    ",Response,Phone,Tablet,TV,Watch,Car,Desk,Radio,Other,Cat,Other",
    "101,F,Phone,Tablet,TV,Watch,Car,Desk,Radio,kiosk,Cat,fish",
    "102,M,Phone,Tablet,TV,Watch,Car,Desk,Radio,,Cat,newt",
    "103,M,Phone,Tablet,TV,Watch,Car,Desk,Radio,,Cat,frog",
]
SURVEY_NAMES = [
    *["Respondent", "Gender", "Devices", "Tablet", "TV", "Watch", "Car", "Desk", "Radio"],
    *["Devices: Other", "Pets", "Pets: Other"],
]


@pytest.mark.parametrize("wanted", [["Gender"], SURVEY_NAMES])
@pytest.mark.parametrize("n_rows", [1, 3])
def test_a_survey_header_of_two_rows(save, wanted, n_rows):
    table = read(save(*SURVEY[: 2 + n_rows]), *wanted)
    assert (table.names, table.lines) == (SURVEY_NAMES, list(range(3, 3 + n_rows)))
    assert table.notices == "skipped line 2 (units or a second header row)"


def test_any_one_name_of_a_survey_finds_its_column(save):
    path = save(*SURVEY)
    for place, name in enumerate(SURVEY_NAMES):
        table = read(path, name)
        assert (table.names.index(name), table.lines) == (place, [3, 4, 5])


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        (["id,y,q", ",Response,Open-Ended Response", "1,a,b", "2,c,d"], ["id", "y", "q"]),
        (["id,size,,y", ",low,high,", "a,1,2,no", "b,3,4,yes"], ["id", "size", "high", "y"]),
        (["id,sales,,y", ",2023,2024,", "a,1,2,no", "b,3,4,yes"], ["id", "sales", "2024", "y"]),
        (
            ["id,A,,B,", ",lo,hi,lo,y", "a,1,2,3,4", "b,5,6,7,8"],
            ["id", "A: lo", "hi", "B: lo", "y"],
        ),
    ],
)
def test_other_headers_of_two_rows(save, lines, names):
    table = read(save(*lines), "y")
    assert (table.names, table.lines) == (names, [3, 4])


def test_a_level_spelled_like_the_target_is_not_the_header(save):
    lines = [",,use,,,,churn", "id,age,a,b,c,d,Response", "1,30,a,b,c,d,stay", "2,40,a,b,c,d,churn"]
    table = read(save(*lines), "churn")
    assert (table.names[-1], table.lines) == ("churn", [3, 4])


def test_a_group_title_may_repeat_the_name_of_another_column(save):
    table = read(save("Plan,,Money,", HEADER, *ROWS), "plan")
    assert (table.names, table.notices) == (HEADER.split(","), "skipped line 1 (above the header)")


@pytest.mark.parametrize("first", ["1,red,x,no", ",red,x,no", "1,,x,"])
def test_a_blank_name_does_not_make_the_first_row_a_header(save, first):
    table = read(save("id,colour,,y", first, "2,blue,z,yes", "3,red,z,no"), "y")
    assert (table.names, table.lines) == (["id", "colour", "column 3", "y"], [2, 3, 4])


@pytest.mark.parametrize("line", [1, 3, 130])
@pytest.mark.parametrize("stray", [",,check this,7", ",,,,,7"])
def test_cells_to_the_right_of_the_table_are_skipped(save, line, stray):
    lines = [HEADER, *ROWS * 40]
    lines[line - 1] += stray
    table = read(save(*lines), "age")
    assert (table.names, len(table.lines)) == (HEADER.split(","), 160)
    assert re.fullmatch(rf"skipped cell.*\D{line}\b.*", table.notices)


def test_a_full_column_past_an_empty_one_is_part_of_the_table(save):
    table = read(save(HEADER + ",,extra", *(row + ",,1" for row in ROWS)), "age")
    assert (table.names[4:], table.notices) == (["column 5", "extra"], "")


@pytest.mark.parametrize(
    "footer",
    [
        ["", "checked"],
        ["", "", ",,5200"],
        ["Source: the clinic"],
        [",ages are rounded"],
        ["", "Mean,39,1733", "", "Checked by:,Ann"],
        ["Total,156,5200", "", "* one is missing"],
        [",,,,,a note in the margin"],
    ],
)
def test_cells_below_the_table_are_skipped(save, footer):
    table = read(save(HEADER, *ROWS, *footer), "age")
    assert table.lines == [2, 3, 4, 5]
    assert f"{5 + len(footer)}" in table.notices


@pytest.mark.parametrize(
    "last", [["Ed Smith"], [",40"], ["", "ed,40"], ["", "ed", ROWS[0]], ["Total,1", "Total,2"]]
)
def test_last_rows_with_missing_cells_are_kept(save, last):
    assert len(read(save(HEADER, *ROWS, *last), "age").lines) == 4 + len([*filter(None, last)])


def test_two_cells_set_apart_are_a_note_under_a_wide_table_only(save):
    assert read(save("a,b,c,d,e,f,g,y", "p,q,r,s,t,u,v,w", "", "seen,Ann"), "y").lines == [2]
    assert read(save("a,y", "1,2", "", "3"), "y").lines == [2, 4]


def test_an_unquoted_separator_is_still_an_error(write):
    with pytest.raises(InputError, match="line 3 has 5 cells"):
        read(write(f"{HEADER}\n{ROWS[0]}\nbob,45,1,900,basic\n{ROWS[1]}\n"), "age")


WEATHER = ["25/01/24,1,2,3,4,5,6", "26/01/24,2,3,4,5,6,7"]


@pytest.mark.parametrize(
    ("header", "target", "names"),
    [
        (
            [",Hi,Low,Wind,Wind,Hi,Total", "Date,Temp,Temp,Speed,Dir,Speed,Rain"],
            "Rain",
            ["Date", "Hi Temp", "Low Temp", "Wind Speed", "Wind Dir", "Hi Speed", "Rain"],
        ),
        (
            ["day,temp,temp,wind,wind,sun,rain", "utc,min,max,min,max,sum,sum"],
            "rain sum",
            ["day utc", "temp min", "temp max", "wind min", "wind max", "sun sum", "rain sum"],
        ),
        (
            [",in,,,,out,", ",air,,soil,,air,", "day,lo,hi,lo,hi,lo,hi"],
            "out air hi",
            ["day", "in air lo", "in air hi", "in soil lo", "in soil hi", "out air lo",
             "out air hi"],
        ),
    ],
)  # fmt: skip
def test_stacked_rows_whose_names_repeat_are_joined(save, header, target, names):
    path = save(*header, *WEATHER)
    for wanted in ([target], names, names[1:2] + names[-1:]):
        table = read(path, *wanted)
        assert (table.names, table.lines) == (names, [len(header) + 1, len(header) + 2])
