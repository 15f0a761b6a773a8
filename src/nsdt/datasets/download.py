"""Download a table from OpenML once, with retries, and keep it as a Parquet file.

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
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

import pandas as pd
from filelock import FileLock
from tqdm import tqdm

from nsdt.atomic import atomic_path
from nsdt.limits import MAX_COLUMNS, check_limit

if TYPE_CHECKING:
    import requests

TIMEOUT_SECONDS = 20.0  # of silence; a slow download may take any time while bytes keep coming
RETRY_PAUSES = (1.0, 4.0, 10.0)  # seconds
BUSY_STATUSES = {429, 500, 502, 503, 504}
DATABASE_BUSY = "107"  # OpenML's own error code, which comes with the status 412


class DownloadError(Exception):
    """OpenML did not deliver. The message is the cause, in one line."""


class TemporaryError(DownloadError):
    """Another try may succeed."""


def read_or_fetch(
    path: Path, fetch: Callable[[], pd.DataFrame], check: Callable[[pd.DataFrame], pd.DataFrame]
) -> pd.DataFrame:
    """Return the table kept at `path`. If it is absent or damaged, fetch it and keep it there.

    `check` returns the table to use, or raises ValueError for a wrong one, which is never kept.
    """
    with suppress(OSError, ValueError):
        return check(pd.read_parquet(path, page_checksum_verification=True))
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.stem}.lock")):
        with suppress(OSError, ValueError):  # another job may have fetched it meanwhile
            return check(pd.read_parquet(path, page_checksum_verification=True))
        table = check(fetch())
        with atomic_path(path) as scratch:
            table.to_parquet(scratch, write_page_checksum=True)
    return table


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
    if not causes:
        raise DownloadError("the server's answer names no data file")
    raise TemporaryError("; ".join(causes))  # the dataset exists, so its id is not the cause


def _read_arff(description: dict[str, str], name: str) -> pd.DataFrame:
    import openml

    content = _download(description["url"], name, description.get("md5_checksum"))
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
    content = _download(description["parquet_url"], name)
    try:
        return pd.read_parquet(io.BytesIO(content))
    except (ValueError, OSError) as error:
        raise DownloadError(summarize(error)) from error


def _download(url: str, progress_label: str | None = None, md5: str | None = None) -> bytes:
    """Retry after a busy server, a dropped connection or a wrong checksum."""
    for pause in RETRY_PAUSES:
        try:
            return _download_once(url, progress_label, md5)
        except TemporaryError as error:
            print(f"OpenML: {error}; trying again in {pause:.0f} s", file=sys.stderr, flush=True)
            time.sleep(pause)
    return _download_once(url, progress_label, md5)


def _download_once(url: str, progress_label: str | None, md5: str | None) -> bytes:
    import requests

    try:
        with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
            _check_status(response)
            content = _read_body(response, progress_label) if progress_label else response.content
    except requests.RequestException as error:
        # requests wraps urllib3's error, whose long message would hide the reason.
        cause = getattr(error.args[0], "reason", error.args[0]) if error.args else error
        was_reset = any(isinstance(part, ConnectionError) for part in getattr(cause, "args", ()))
        if was_reset or isinstance(error, requests.exceptions.ChunkedEncodingError):
            raise TemporaryError("the connection broke off") from error
        raise DownloadError(summarize(cause)) from error
    if md5 is not None and md5 != hashlib.md5(content, usedforsecurity=False).hexdigest():
        raise TemporaryError("the checksum is wrong")
    return content


def _check_status(response: "requests.Response") -> None:
    if response.ok:
        return
    details = _xml_fields(response.content)
    message = f"{response.url} answered {response.status_code} {response.reason}"
    if "message" in details:
        message += f": {details['message']}"
    if response.status_code in BUSY_STATUSES or details.get("code") == DATABASE_BUSY:
        raise TemporaryError(summarize(message))
    raise DownloadError(summarize(message))


def _read_body(response: "requests.Response", label: str) -> bytes:
    """Read the body, with a progress bar if standard error is a terminal."""
    is_compressed = "Content-Encoding" in response.headers  # then the final size is not known
    size = None if is_compressed else int(response.headers.get("Content-Length", 0)) or None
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


def summarize(error: BaseException | str) -> str:
    """Shorten an error to one printable line. A library's message may quote a whole row or page."""
    text = " ".join("".join(c if c.isprintable() else " " for c in str(error)).split())
    return text if len(text) <= 140 else f"{text[:140]}..."
