import logging
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from nsdt.datasets import credit, download, higgs
from nsdt.errors import InputError
from tests.datasets.mock_openml import (
    MockOpenML,
    error_page,
    made_up_table,
    to_arff,
    to_parquet,
    write_files,
)


def publish(server, source):
    server.publish(source, to_arff(source, made_up_table(source)))


def kept_files(data_dir):
    return [path.name for path in data_dir.rglob("*") if path.is_file() and path.suffix != ".lock"]


def n_downloads(server):
    return sum(path.endswith(".arff") for path in server.requested)


def test_files_download_and_kept_copy_give_one_table(loader, server, tmp_path):
    source = loader.SOURCE
    table = made_up_table(source)
    table.iloc[7] = table.iloc[3]
    if source.name != "census":
        table.iloc[9, -2] = np.nan
    write_files(source, table, tmp_path / "files")
    server.publish(source, to_arff(source, table))

    expected = loader.load(tmp_path / "files")
    assert server.requested == []
    for _ in range(2):
        dataset = loader.load(tmp_path / "fetched")
        pd.testing.assert_frame_equal(dataset.X, expected.X, check_exact=True)
        np.testing.assert_array_equal(dataset.y, expected.y)
        np.testing.assert_array_equal(dataset.is_test, expected.is_test)
        assert (dataset.fingerprint, dataset.partial) == (expected.fingerprint, expected.partial)
    number = source.openml_id
    assert server.requested == [f"/api/v1/xml/data/{number}", f"/{number}.arff"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("silent", "timed out"),
        ("stalls", "timed out"),
        ("hangs up", "broke off"),
        ("corrupt", "checksum"),
        ("busy", "503 Service Unavailable; Parquet: .* 404 Not Found"),
    ],
)
def test_a_failed_download_says_what_to_do_and_leaves_nothing(
    fault, cause, server, tmp_path, monkeypatch
):
    publish(server, credit.SOURCE)
    server.fault = fault
    with monkeypatch.context() as patch:
        if cause == "timed out":
            patch.setattr(download, "TIMEOUT_SECONDS", 0.2)
        with pytest.raises(InputError, match=rf"^credit: .*{cause}.*put cs-training\.csv") as error:
            credit.load(tmp_path)
    assert str(error.value).endswith(str(tmp_path / "credit"))
    assert kept_files(tmp_path) == []

    server.fault = None
    assert len(credit.load(tmp_path).y) == 60


def test_an_unreachable_server(tmp_path, monkeypatch):
    with MockOpenML() as closed:
        monkeypatch.setenv("NSDT_OPENML_SERVER", closed.url)
    with pytest.raises(InputError, match=r"Connection refused\).*put higgs\.csv"):
        higgs.load(tmp_path)


def test_another_table_is_not_kept(server, tmp_path):
    server.publish(credit.SOURCE, to_arff(higgs.SOURCE, made_up_table(higgs.SOURCE)))
    with pytest.raises(InputError, match="lacks the column 'SeriousDlqin2yrs'"):
        credit.load(tmp_path)
    assert kept_files(tmp_path) == []


def test_a_census_that_cannot_be_cut_into_its_files_is_refused(small_census, server, tmp_path):
    source = small_census.SOURCE
    server.publish(source, to_arff(source, made_up_table(source)[:50]))
    with pytest.raises(InputError, match="50 rows, not 60"):
        small_census.load(tmp_path)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-100], lambda data: data[:600] + bytes(8) + data[608:]],
    ids=["empty", "cut short", "overwritten"],
)
def test_a_damaged_copy_is_fetched_again(damage, server, tmp_path):
    publish(server, credit.SOURCE)
    fingerprint = credit.load(tmp_path).fingerprint
    (copy,) = tmp_path.glob("credit/*.parquet")
    copy.write_bytes(damage(copy.read_bytes()))
    assert credit.load(tmp_path).fingerprint == fingerprint
    assert n_downloads(server) == 2


def test_concurrent_jobs_download_once(server, tmp_path):
    publish(server, credit.SOURCE)
    with ThreadPoolExecutor(4) as pool:
        fingerprints = {dataset.fingerprint for dataset in pool.map(credit.load, [tmp_path] * 4)}
    assert len(fingerprints) == 1
    assert n_downloads(server) == 1
    assert kept_files(tmp_path) == ["openml-45577.parquet"]


def test_a_folder_that_cannot_be_made_is_refused_before_downloading(server, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="data folder that can be written to"):
        credit.load(tmp_path / "file")
    assert server.requested == []


def test_a_download_leaves_the_process_as_it_was(server, tmp_path, monkeypatch, capsys):
    import openml

    publish(server, credit.SOURCE)
    monkeypatch.setattr(logging.root, "handlers", [])
    before = dict(os.environ), openml.config.get_config_as_dict()
    credit.load(tmp_path)
    assert (dict(os.environ), openml.config.get_config_as_dict()) == before
    assert logging.root.handlers == []
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("path", ["/api/v1/xml/data/45577", "/45577.arff"])
def test_a_busy_server_is_asked_again(path, server, tmp_path, capsys):
    publish(server, credit.SOURCE)
    server.errors[path] = [(503, b"busy"), (412, error_page(107, "Database connection error"))]
    assert len(credit.load(tmp_path).y) == 60
    assert server.requested.count(path) == 3
    assert capsys.readouterr().err.count("trying again") == 2


@pytest.mark.parametrize(
    ("path", "fault"),
    [
        ("/api/v1/xml/data/45577", "drops"),
        *(("/45577.arff", fault) for fault in ("drops", "hangs up", "corrupt")),
    ],
)
def test_a_dropped_connection_or_wrong_checksum_is_tried_again(path, fault, server, tmp_path):
    publish(server, credit.SOURCE)
    server.errors[path] = [fault]
    assert len(credit.load(tmp_path).y) == 60
    assert server.requested.count(path) == 2


def test_parquet_gives_the_same_table_while_arff_is_down(loader, server, tmp_path):
    source = loader.SOURCE
    table = made_up_table(source)
    server.publish(source, to_arff(source, table), to_parquet(source, table))
    expected = loader.load(tmp_path / "arff")
    server.fault = "busy"
    dataset = loader.load(tmp_path / "parquet")
    assert server.requested[-1].endswith(".pq")
    pd.testing.assert_frame_equal(dataset.X, expected.X, check_exact=True)
    assert dataset.fingerprint == expected.fingerprint


def test_a_damaged_parquet_file_is_not_kept(server, tmp_path):
    table = made_up_table(credit.SOURCE)
    server.publish(credit.SOURCE, "not ARFF", to_parquet(credit.SOURCE, table)[:-20])
    with pytest.raises(InputError, match=r"ARFF: .*; Parquet: "):
        credit.load(tmp_path)
    assert kept_files(tmp_path) == []


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((404, b"<html><body>Not here</body></html>"), "data/45577 answered 404 Not Found"),
        ((412, error_page(111, "Unknown dataset")), "412 Precondition Failed: Unknown dataset"),
        ((200, b"<html><p>Log in to the network"), "names no data file"),
    ],
)
def test_a_dataset_that_is_not_there_is_asked_for_once(answer, cause, server, tmp_path):
    server.errors["/api/v1/xml/data/45577"] = [answer]
    with pytest.raises(InputError, match=cause):
        credit.load(tmp_path)
    assert len(server.requested) == 1


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_download_shows_its_progress(is_terminal, server, tmp_path, monkeypatch, capsys):
    publish(server, credit.SOURCE)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    credit.load(tmp_path)
    shown = capsys.readouterr().err
    assert shown.startswith("Downloading credit from OpenML")
    assert ("B/s" in shown) == is_terminal
    credit.load(tmp_path)
    assert capsys.readouterr().err == ""
