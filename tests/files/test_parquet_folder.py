import pandas as pd
import pytest

from nsdt.errors import InputError
from nsdt.files import formats, layout
from nsdt.files.options import ReadOptions
from tests.files.sources import read


@pytest.fixture
def folder(tmp_path):
    def folder(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return tmp_path

    return folder


def part(**columns):
    return pd.DataFrame(columns).to_parquet()


def test_parts_are_read_in_order_without_the_marker_files(folder):
    path = folder(
        {
            "part-10.snappy.parquet": part(y=[None], x=[3.5]),
            "part-2.snappy.parquet": part(x=[1, 2], y=["a", "b"]),
            "part-0.snappy.parquet": part(x=[]),
            "part-1.snappy.parquet": b"",
            ".part-2.snappy.parquet.crc": b"crc",
            "_SUCCESS": b"{}",
            "_temporary/part-3.parquet": part(x=[9], y=["z"]),
            "README.md": b"About",
        }
    )
    table = read(path)
    assert (table.names, table.lines) == (["x", "y"], [1, 2, 3])
    assert table.rows == [[1, "a"], [2, "b"], [3.5, None]]
    assert table.notices == "skipped 'README.md' (not Parquet)"


def test_partition_folders_become_columns(folder):
    path = folder(
        {
            "year=2024/zip=007/city=S%C3%A3o Paulo/000000_0": part(x=[2]),
            "year=999/zip=12/city=__HIVE_DEFAULT_PARTITION__/a.parquet": part(x=[1]),
        }
    )
    (path / "year=999" / "loop").symlink_to(path)
    table = read(path)
    assert table.names == ["x", "year", "zip", "city"]
    assert table.rows == [[1, 999, "12", None], [2, 2024, "007", "São Paulo"]]


def test_small_parts_are_joined_up_to_the_batch_size(folder, monkeypatch):
    monkeypatch.setattr(layout, "N_BATCH_CELLS", 2)
    path = folder({f"{level}.parquet": part(x=pd.Categorical([level])) for level in "abc"})
    with formats.open_source(path, [], ReadOptions()) as source:
        assert [batch[0].tolist() for batch in source.batches] == [["a", "b"], ["c"]]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"b.parquet": part(x=[1], y=[2])}, "only one of 'a.parquet' and 'b.parquet' has 'y'"),
        ({"b.parquet": part(x=["one"])}, "'b.parquet' has other types"),
        ({"b.parquet": part(x=[1])[:-9]}, "cannot read 'b.parquet'"),
        ({"_delta_log/0.json": b"{}"}, "a Delta Lake table"),
        ({"a.parquet": b"", "a.csv": b"x\n1\n"}, "no Parquet part"),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused(folder, files, message):
    with pytest.raises(InputError, match=message):
        read(folder({"a.parquet": part(x=[1])} | files))
