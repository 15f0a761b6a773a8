"""Running a query on a frame in each database."""

import sqlite3
import tempfile
from contextlib import closing, contextmanager

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.export import servers


class ServerError(Exception):
    """PostgreSQL or Spark stopped a query."""


def quoted(name, quote='"'):
    return quote + name.replace(quote, 2 * quote) + quote


def in_sqlite(query, frame, table="customers"):
    with closing(sqlite3.connect(":memory:")) as connection:
        frame.to_sql(table, connection, index=False)
        return pd.read_sql(query, connection)


def as_arrow(frame):
    # From numpy, NaN stays NaN instead of becoming NULL.
    arrays = {
        name: pa.array(cells.to_numpy() if cells.dtype in (np.float32, np.float64) else cells)
        for name, cells in frame.items()
    }
    return pa.table(arrays)


def in_duckdb(query, frame, table="customers"):
    settings = {"threads": 1, "autoinstall_known_extensions": False}
    with duckdb.connect(config=settings) as connection:
        connection.from_arrow(as_arrow(frame)).create(quoted(table))
        return connection.execute(query).df()


def postgres_type(arrow_type):
    if pa.types.is_timestamp(arrow_type):
        return "timestamptz" if arrow_type.tz else "timestamp"
    names = {"float": "real", "double": "float8", "bool": "boolean", "date": "date"}
    names |= {"int": "bigint", "decimal": "numeric"}
    return next((sql for start, sql in names.items() if str(arrow_type).startswith(start)), "text")


@contextmanager
def postgres_table(frame, table):
    """Yield a connection that holds the frame as a table."""
    connection, rows = servers.postgres(), as_arrow(frame)
    columns = ", ".join(f"{quoted(f.name)} {postgres_type(f.type)}" for f in rows.schema)
    with connection.transaction(force_rollback=True), connection.cursor() as cursor:
        cursor.execute("CREATE SCHEMA main; SET LOCAL search_path = main")
        cursor.execute(f"CREATE TABLE {quoted(table)} ({columns})")
        with cursor.copy(f"COPY {quoted(table)} FROM STDIN") as copy:
            for row in zip(*rows.to_pydict().values(), strict=True):
                copy.write_row(row)
        yield connection


def in_postgres(query, frame, table="customers"):
    with postgres_table(frame, table) as connection:
        try:
            cursor = connection.execute(query)
        except connection.Error as error:
            raise ServerError(error) from None
        return pd.DataFrame(cursor.fetchall(), columns=[c.name for c in cursor.description])


def in_spark(query, frame, table="customers", ansi=False):
    session = servers.spark()
    from pyspark.errors import PySparkException
    from pyspark.sql.pandas.types import from_arrow_schema

    session.conf.set("spark.sql.ansi.enabled", ansi)
    rows = as_arrow(frame)
    schema = from_arrow_schema(rows.schema, prefer_timestamp_ntz=True)  # inferring it takes a job
    # From a file, since Spark would interpret a query on local rows and not generate its code.
    with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
        parquet.write_table(rows, file.name, coerce_timestamps="us")
        session.read.schema(schema).parquet(file.name).createOrReplaceTempView(quoted(table, "`"))
        try:
            result = session.sql(query)
            return pd.DataFrame(result.collect(), columns=result.columns)
        except PySparkException as error:
            raise ServerError(error) from None


def in_ansi_spark(query, frame, table="customers"):
    return in_spark(query, frame, table, ansi=True)


DIALECT_OF = {in_postgres: "postgres", in_spark: "spark", in_ansi_spark: "spark"}
DATABASES = [in_sqlite, in_duckdb]
ON_SPARK = pytest.mark.xdist_group("spark")  # one worker runs these, in one session
SERVERS = [in_postgres, *(pytest.param(run, marks=ON_SPARK) for run in (in_spark, in_ansi_spark))]
ENGINES = DATABASES + SERVERS
FAILURES = (sqlite3.Error, pd.errors.DatabaseError, duckdb.Error, ServerError)


def sql_for(run, rules, table="customers", **options):
    return rules.to_sql(table, dialect=DIALECT_OF.get(run), **options)


def assert_agrees(run, rules, frame, stored=None):
    """The query on `stored` must give what the model gives on `frame`."""
    result = run(sql_for(run, rules), frame if stored is None else stored)
    assert_same_predictions(result.iloc[:, :-1], rules, frame)
    assert result.columns[-1] == "unseen"
    assert result["unseen"].fillna("").tolist() == rules.unseen(frame).fillna("").tolist()


def assert_same_predictions(result, rules, frame):
    if not rules.labels:
        assert result.columns.tolist() == ["prediction"]
        np.testing.assert_allclose(result["prediction"], rules.predict(frame), 1e-9, 1e-12)
        return
    expected = rules.predict_proba(frame)
    np.testing.assert_allclose(result.iloc[:, 1:].to_numpy(float), expected, rtol=0, atol=1e-9)
    second, first = np.sort(expected)[:, -2:].T
    decided = first - second > 2e-9
    assert result["prediction"][decided].tolist() == rules.predict(frame)[decided].tolist()
