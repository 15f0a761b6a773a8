"""Fetching one table from OpenML.

The openml package names the server and parses ARFF. The transfers are made here, because its own
have no timeout, show no progress and cache damaged files.
"""

import hashlib
import io
import os
import re
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

import pandas as pd
from tqdm import tqdm

from nsdt.datasets.source import summarize
from nsdt.limits import MAX_COLUMNS, check_limit

if TYPE_CHECKING:
    import requests

TIMEOUT_SECONDS = 20.0  # of silence; a slow download may take any time while bytes keep coming
RETRY_PAUSES = (1.0, 4.0, 10.0)  # seconds
BUSY_STATUSES = {429, 500, 502, 503, 504}
DATABASE_BUSY = "107"  # OpenML's own error code, which comes with the status 412


class DownloadError(Exception):
    """OpenML did not deliver. The message is the cause, in one line."""


class _TemporaryError(DownloadError):
    """Another try may succeed."""


def fetch_table(openml_id: int, name: str) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return all the columns of a dataset and the fields of its description.

    Raise DownloadError if that fails. `name` labels the progress.
    """
    import openml

    server = os.environ.get("NSDT_OPENML_SERVER") or openml.config.server
    description = _xml_fields(_download(f"{server.rstrip('/')}/data/{openml_id}"))
    print(f"Downloading {name} from OpenML (dataset {openml_id})", file=sys.stderr, flush=True)
    # Either format can be down while the other works. ARFF is first, as only it has a checksum.
    formats = [("ARFF", "url", _read_arff), ("Parquet", "parquet_url", _read_parquet)]
    causes = []
    for label, field, read in formats:
        if field in description:
            try:
                return read(description, name), description
            except DownloadError as error:
                causes.append(f"{label}: {error}")
    raise DownloadError("; ".join(causes) or "the server's answer names no data file")


def _read_arff(description: dict[str, str], name: str) -> pd.DataFrame:
    import openml

    content = _download(description["url"], progress_label=name)
    checksum = hashlib.md5(content, usedforsecurity=False).hexdigest()
    if checksum != description.get("md5_checksum", checksum):
        raise DownloadError("the checksum is wrong")
    # A sparse table is read into a dense one, for which a very wide one would have no room.
    n_columns = len(re.findall(rb"(?im)^@attribute\s", content))
    check_limit(n_columns, MAX_COLUMNS, "columns", f"choose a narrower table than {name}")
    print(f"Reading {name}; a large table takes a minute or two", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory() as folder:  # openml writes its cache beside the file
        path = Path(folder, "dataset.arff")
        path.write_bytes(content)
        del content
        try:
            return openml.OpenMLDataset("table", None, data_file=str(path)).get_data()[0]
        except Exception as error:  # openml passes on whatever its ARFF library raises
            raise DownloadError(summarize(error)) from error


def _read_parquet(description: dict[str, str], name: str) -> pd.DataFrame:
    content = _download(description["parquet_url"], progress_label=name)
    try:
        return pd.read_parquet(io.BytesIO(content))
    except (ValueError, OSError) as error:
        raise DownloadError(summarize(error)) from error


def _download(url: str, progress_label: str | None = None) -> bytes:
    for pause in RETRY_PAUSES:
        try:
            return _download_once(url, progress_label)
        except _TemporaryError as error:
            print(f"OpenML: {error}; trying again in {pause:.0f} s", file=sys.stderr, flush=True)
            time.sleep(pause)
    return _download_once(url, progress_label)


def _download_once(url: str, progress_label: str | None) -> bytes:
    import requests

    try:
        with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
            _check_status(response)
            return _read_body(response, progress_label) if progress_label else response.content
    except requests.exceptions.ChunkedEncodingError as error:
        raise _TemporaryError("the connection broke off") from error
    except requests.RequestException as error:
        # A failed connection is wrapped twice, in so many words that the reason would be cut off.
        cause = getattr(error.args[0], "reason", error) if error.args else error
        raise DownloadError(summarize(cause)) from error


def _check_status(response: "requests.Response") -> None:
    if response.ok:
        return
    details = _xml_fields(response.content)
    message = f"{response.url} answered {response.status_code} {response.reason}"
    if "message" in details:
        message += f": {details['message']}"
    if response.status_code in BUSY_STATUSES or details.get("code") == DATABASE_BUSY:
        raise _TemporaryError(summarize(message))
    raise DownloadError(summarize(message))


def _read_body(response: "requests.Response", label: str) -> bytes:
    """Read the body, with a progress bar if standard error is a terminal."""
    size = int(response.headers.get("Content-Length", 0)) or None
    if "Content-Encoding" in response.headers:  # then that is the size before decompression
        size = None
    body = io.BytesIO()
    with tqdm(desc=label, total=size, unit="B", unit_scale=True, leave=False, disable=None) as bar:
        for chunk in response.iter_content(2**16):
            bar.update(body.write(chunk))
    return body.getvalue()


def _xml_fields(content: bytes) -> dict[str, str]:
    """The fields of one of OpenML's XML answers. Any other content has none.

    The values of a repeated field are joined by commas.

    >>> _xml_fields(b'<oml:error xmlns:oml="x"><oml:code>111</oml:code></oml:error>')
    {'code': '111'}
    """
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError:
        return {}
    values = defaultdict(list)
    for field in root:
        if field.text:
            values[field.tag.rpartition("}")[2]].append(field.text.strip())
    return {name: ",".join(texts) for name, texts in values.items()}
