"""Small made-up versions of the four tables, and a loopback server that acts as OpenML."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd

N_ROWS = 60
N_CENSUS_TRAIN = 40
CENSUS_CODED = ["V3", "V4", "V37", "V39", "V41"]  # categorical, but numbers on OpenML


def made_up_table(source):
    """Distinct, complete rows, with the columns of the publisher's file."""
    rng = np.random.default_rng(0)
    columns = {}
    for number, name in enumerate(source.header or source.columns, start=1):
        if name == source.target and source.labels:
            columns[name] = np.resize(source.labels, N_ROWS)
        elif source.name == "census" and f"V{number}" in CENSUS_CODED:
            columns[name] = rng.choice([0, 2, 10], N_ROWS)
        elif name in source.categorical:
            levels = ["NA", "?", "Not in universe"] if source.name == "census" else ["B", "A", "C"]
            columns[name] = rng.choice(levels, N_ROWS)
        else:
            columns[name] = rng.normal(size=N_ROWS)
    return pd.DataFrame(columns)


def write_files(source, table, data_dir, suffix=""):
    """Write a table as its publisher does."""
    folder = data_dir / source.name
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{name}{suffix}" for name in source.files]
    if source.name == "census":
        padded = table.astype(str)
        padded.iloc[:, 1:] = " " + padded.iloc[:, 1:]
        padded[:N_CENSUS_TRAIN].to_csv(paths[0], header=False, index=False)
        padded[N_CENSUS_TRAIN:].to_csv(paths[1], header=False, index=False)
    else:
        label = {"higgs": None, "credit": "", "insurance": "id"}[source.name]
        table.to_csv(paths[0], index=label is not None, index_label=label)
    return paths


def _with_openmls_columns(source, table):
    table = table.copy()
    if source.name == "census":
        table.columns = [f"V{number}" for number in range(1, 43)]
    elif source.name == "credit":
        table[source.target] = table.pop(source.target)
    elif source.name == "insurance":
        table.insert(0, "id", range(len(table)))
    return table


def to_parquet(source, table):
    """Write a table as OpenML does: text as categories, and small whole numbers as bytes."""
    table = _with_openmls_columns(source, table)
    padding = " " if source.name == "census" else ""
    for name, column in table.items():
        if pd.api.types.is_integer_dtype(column):
            table[name] = column.astype("uint8")
        elif not pd.api.types.is_numeric_dtype(column):
            table[name] = (padding + column).astype("category")
    return table.to_parquet(index=False)


def error_page(code, message):
    return (
        '<oml:error xmlns:oml="http://openml.org/openml">'
        f"<oml:code>{code}</oml:code><oml:message>{message}</oml:message></oml:error>"
    ).encode()


def to_arff(source, table):
    """Write a table as OpenML does."""
    table = _with_openmls_columns(source, table)
    padding = " " if source.name == "census" else ""
    lines = [f"@relation {source.name}"]
    for name, column in table.items():
        kind = "numeric"
        if not pd.api.types.is_numeric_dtype(column):
            table[name] = f"'{padding}" + column + "'"
            unused = [] if table[name].nunique() == 2 else ["'never seen'"]
            kind = "{" + ",".join([*table[name].dropna().unique(), *unused]) + "}"
        lines.append(f"@attribute {name} {kind}")
    return "\n".join([*lines, "@data", table.to_csv(header=False, index=False, na_rep="?")])


class MockOpenML(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = {}
        self.requested = []
        self.fault = None  # what goes wrong with the ARFF: see Handler
        self.errors = {}  # by path: the fault, or the (status, body), of the next answers
        self.closing = threading.Event()

    def publish(self, source, arff, parquet=None):
        roles = [("row_id_attribute", "id")] if source.name == "insurance" else []
        self.publish_table(source.openml_id, arff, parquet, roles)

    def publish_table(self, number, arff, parquet=None, roles=()):
        """`roles` holds further fields of the description, which may repeat."""
        body = arff.encode()
        fields = {
            "id": number,
            "name": f"table{number}",
            "version": 1,
            "format": "ARFF",
            "url": f"{self.url}/{number}.arff",
            "parquet_url": f"{self.url}/bucket/{number}.pq",
            "md5_checksum": hashlib.md5(body).hexdigest(),
        }
        tags = "".join(
            f"<oml:{key}>{value}</oml:{key}>" for key, value in [*fields.items(), *roles]
        )
        self.pages[f"/{number}.arff"] = body
        if parquet is not None:
            self.pages[f"/bucket/{number}.pq"] = parquet
        self.pages[f"/api/v1/xml/data/{number}"] = (
            '<oml:data_set_description xmlns:oml="http://openml.org/openml">'
            f"{tags}</oml:data_set_description>"
        ).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.path.split("?")[0]
        server.requested.append(path)
        body = server.pages.get(path, b"<html>\nNot found\n</html>")
        fault = server.fault if path.endswith(".arff") else None
        if server.fault == "silent":
            server.closing.wait()
            return
        if server.errors.get(path) and server.errors[path][0] in ("drops", "hangs up", "corrupt"):
            fault = server.errors[path].pop(0)
        if fault == "drops":
            return
        status = 503 if fault == "busy" else 200 if path in server.pages else 404
        if fault is None and server.errors.get(path):
            status, body = server.errors[path].pop(0)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if fault in ("stalls", "hangs up"):
            body = body[: len(body) // 2]
        self.wfile.write(body.replace(b"5", b"6") if fault == "corrupt" else body)
        if fault == "stalls":
            server.closing.wait()

    def log_message(self, *arguments):
        pass
