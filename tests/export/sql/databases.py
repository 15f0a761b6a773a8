"""Running a query on a frame in each database."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa


def in_sqlite(query, frame, table="customers"):
    with closing(sqlite3.connect(":memory:")) as connection:
        frame.to_sql(table, connection, index=False)
        return pd.read_sql(query, connection)


def in_duckdb(query, frame, table="customers"):
    # From numpy, NaN stays NaN instead of becoming NULL.
    arrays = {
        name: pa.array(cells.to_numpy() if cells.dtype in (np.float32, np.float64) else cells)
        for name, cells in frame.items()
    }
    settings = {"threads": 1, "autoinstall_known_extensions": False}
    with duckdb.connect(config=settings) as connection:
        connection.from_arrow(pa.table(arrays)).create('"' + table.replace('"', '""') + '"')
        return connection.execute(query).df()


DATABASES = [in_sqlite, in_duckdb]
FAILURES = (sqlite3.Error, pd.errors.DatabaseError, duckdb.Error)


def assert_agrees(run, rules, frame, stored=None):
    """The query on `stored` must give what the model gives on `frame`."""
    result = run(rules.to_sql("customers"), frame if stored is None else stored)
    if not rules.labels:
        assert result.columns.tolist() == ["prediction"]
        np.testing.assert_allclose(result["prediction"], rules.predict(frame), 1e-9, 1e-12)
        return
    expected = rules.predict_proba(frame)
    np.testing.assert_allclose(result.iloc[:, 1:].to_numpy(float), expected, rtol=0, atol=1e-9)
    second, first = np.sort(expected)[:, -2:].T
    decided = first - second > 2e-9
    assert result["prediction"][decided].tolist() == rules.predict(frame)[decided].tolist()
