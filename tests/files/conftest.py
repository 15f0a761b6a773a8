import pytest

from nsdt.files.options import ReadOptions
from nsdt.files.reader import read_training


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read_column(write):
    """Read these cells as the column x of a file that has one more feature."""

    def read(cells, name="x", sep=",", **options):
        rows = [f'"{cell}"{sep}{i % 3}{sep}{i % 2}' for i, cell in enumerate(cells)]
        path = write("\n".join([sep.join([name, "other", "y"]), *rows]))
        return read_training(path, "y", ReadOptions(**options))

    return read
