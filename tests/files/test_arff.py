import gzip
from datetime import datetime

import pyarrow as pa
import pytest

from nsdt.errors import InputError
from tests.files.sources import read

ARFF = r"""% Made up, with a comma and an apostrophe: it's small.

@RELATION 'a table'
@attribute 'unit  price' REAL % in euros
@Attribute	id	integer
@attribute "class" {no, 'yes, it\'s', "5 %", 10%}
@attribute seen date "dd/MM/yyyy HH:mm"
@attribute note string
@DATA
1.5, 1234567890123456781, 'yes, it\'s', "02/01/2024 09:05", 'a\tb \u00e9' % a comment
% another

?,2,10%,?,?
{0 -2e3, 2 "5 %", 4 'x, y'}
{}
3	4	no	?	O'Neil
"""
HEAD = "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda text: text.replace(b"\n", b"\r\n")])
def test_values_and_types(write, pack):
    table = read(write(pack(ARFF.encode())))
    assert table.names == ["unit  price", "id", "class", "seen", "note"]
    assert table.lines == [10, 13, 14, 15, 16]
    assert table.rows == [
        [1.5, 1234567890123456781, "yes, it's", datetime(2024, 1, 2, 9, 5), "a\tb é"],
        [None, 2, "10%", None, None],
        [-2000, 0, "5 %", None, "x, y"],
        [0, 0, "no", None, None],
        [3, 4, "no", None, "O'Neil"],
    ]
    assert pa.types.is_dictionary(table.cells[2].dtype.pyarrow_dtype)


@pytest.mark.parametrize(
    ("declared", "cell", "value"),
    [
        ("date", "2024-01-25T10:00:00", datetime(2024, 1, 25, 10)),
        ("date yyyy-MM", "2024-03", datetime(2024, 3, 1)),
        ("date 'yyyy-MM-dd HH:mm Z'", "'2024-01-25 10:00 +0500'", datetime(2024, 1, 25, 5)),
        ("date 'yyyy-MM-dd HH:mm z'", "'2024-01-25 10:00 UTC'", datetime(2024, 1, 25, 10)),
        ("date yyyy-ww", "2024-04", "2024-04"),
        ("date", "?", None),
    ],
)
def test_dates(write, declared, cell, value):
    assert read(write(f"@relation r\n@attribute d {declared}\n@data\n{cell}\n")).rows == [[value]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAD + "1,a\n2,c\n", "line 6 has 'c' for 'y', which is not one of its declared values"),
        (HEAD + "one,a\n", "line 5 has 'one' for 'x', which is not a number"),
        (HEAD.replace("numeric", "date") + "2024-02-31,a\n", "line 5 .* not a date"),
        (HEAD + "1,a,b\n", "line 5 has 3 values for 2 attributes"),
        (HEAD + "1,'a\n", "line 5 has a stray or unclosed quote"),
        (HEAD + "{2 a}\n", "line 5 has '2 a' where"),
        (HEAD + "1,a,{5}\n", "line 5 ends in a row weight"),
        (HEAD.replace("numeric", "relational"), "line 2 gives 'x' the type 'relational'"),
        (HEAD.removesuffix("@data\n"), "no @data line"),
        (HEAD, "no rows"),
    ],
)
def test_a_fault_is_named(write, content, message):
    with pytest.raises(InputError, match=message):
        read(write(content))
