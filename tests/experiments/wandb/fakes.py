"""Records to log, a reader of offline runs, and a stand-in for W&B's server on the loopback."""

import gzip
import json
import os
import struct
import tempfile
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import wandb
from wandb.proto.wandb_internal_pb2 import Record as Entry

from nsdt.experiments.wandb import tracking, writer
from nsdt.records.record import Record
from nsdt.records.store import rules_path, write_record
from nsdt.rules.conditions import BinTable, LevelTable
from nsdt.rules.rule import Rule
from nsdt.ruleset import RuleSet
from nsdt.table.columns import CategoricalColumn, NumericColumn

AUTO = {"project": "nsdt", "entity": None, "mode": "auto"}
KEY = "0" * 40
BLOCK = 32_768


def save_record(results_dir, **changes):
    fields = {
        "key": f"abc{changes.get('seed', 0)}",
        "dataset": "credit",
        "model": "dtree",
        "variant": "default",
        "budget": "cpu",
        "seed": 0,
        "data": {
            "fingerprint": "f00d",
            "partial": False,
            "generated": False,
            "n_rows": 100,
            "n_positive": 30,
            "n_numeric": 2,
            "n_categorical": 1,
            "split_seed": 0,
            "n_train": 64,
            "n_val": 16,
            "n_test": 20,
        },
        "settings": {"max_leaves": 8},
        "overrides": {},
        "fit_seconds": 1.5,
        "metrics": {
            "val": {"balanced_accuracy": 0.75, "auc": 0.8},
            "test": {"balanced_accuracy": 0.7, "auc": 0.78},
        },
        "history": [],
        "environment": {
            "versions": {"nsdt": "0.1.0"},
            "commit": None,
            "source_hash": "beef",
            "hardware": "a CPU",
            "threads": 1,
        },
        "finished_at": "2026-01-01T00:00:00Z",
    }
    record = Record.model_validate(fields | changes)
    write_record(results_dir, record)
    return record


def log_fit(record, results_dir, logger):
    """Log a fit that has no curves."""
    with tempfile.TemporaryDirectory() as work_dir:
        tracking.Tracker(results_dir, logger, Path(work_dir), is_refit=False).finish(record)


def save_rules(results_dir, record):
    age, job = NumericColumn("age", (30.0, 40.0), 18, 90), CategoricalColumn("job", ("a", "b", "c"))
    young = BinTable(age, "le", (1.0, 0.6, 0.0), missing=0.0, node=0)
    clerk = LevelTable(job, (1.0, 1.0, 0.0), other=0.0, missing=0.0, node=1)
    both = (Rule(2.0, (young, clerk), positive_rate=0.9), Rule(-1.0, (young,)))
    rules = RuleSet((age, job), "y", (0, 1), 0.0, both)
    rules.save(rules_path(results_dir, record))
    return rules


def save_table(results_dir, text="model,credit\ndtree,0.7\nknn,\n"):
    (results_dir / "tables").mkdir(exist_ok=True)
    (results_dir / "tables" / "table2.csv").write_text(text)


class OfflineRun:
    """An offline run's file: a 7-byte header, then protobuf messages in LevelDB's log format."""

    def __init__(self, path):
        self.path = path
        self.entries = list(self._read(path.read_bytes()))
        (self.info,) = self.of_kind("run")
        self.config = self._decode(self.info.config.update)
        self.history = [self._decode(row.item) for row in self.of_kind("history")]
        self.summary = self._decode(item for row in self.of_kind("summary") for item in row.update)

    def of_kind(self, kind):
        return [getattr(entry, kind) for entry in self.entries if entry.HasField(kind)]

    def table(self, name):
        return json.loads(
            (self.path.parent / "files" / self.history[-1][f"{name}.path"]).read_text()
        )

    @staticmethod
    def _decode(items):
        return {
            item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items
        }

    @staticmethod
    def _read(content):
        position, message = 7, b""
        while position + 7 <= len(content):
            if (left := BLOCK - position % BLOCK) < 7:
                position += left
                continue
            _, length, kind = struct.unpack_from("<IHB", content, position)
            message += content[position + 7 : position + 7 + length]
            position += 7 + length
            if kind in (1, 4):
                yield Entry.FromString(message)
                message = b""


def offline_runs(folder):
    runs = map(OfflineRun, folder.rglob("offline-run-*/*.wandb"))
    return sorted(runs, key=lambda run: run.info.display_name)


@dataclass
class Project:
    """What the stand-in server has seen, and how it behaves."""

    fault: str | None = None  # "stall", "bad_key", "refuse_runs" or "refuse_listing"
    queries: list[str] = field(default_factory=list)
    runs: dict[str, dict] = field(default_factory=dict)
    histories: dict[str, list[str]] = field(default_factory=dict)  # JSON rows, by run
    deleted: set[str] = field(default_factory=set)
    artifacts: list[tuple[str, str]] = field(default_factory=list)  # type and name
    n_finishes: int = 0
    closing: threading.Event = field(default_factory=threading.Event)

    def answer(self, path, body):
        if path.endswith("/file_stream"):
            run = self.runs[path.split("/")[-2]]
            if summary := (body.get("files") or {}).get("wandb-summary.json"):
                run["summaryMetrics"] = summary["content"][-1]
            if history := (body.get("files") or {}).get("wandb-history.jsonl"):
                rows = self.histories.setdefault(run["id"], [])
                rows[history["offset"] :] = history["content"]
            if body.get("complete"):
                run["state"] = "failed" if body.get("exitcode") else "finished"
                self.n_finishes += 1
            return 200, {}
        query, variables = body.get("query", ""), body.get("variables") or {}
        self.queries.append(query)
        if self.fault == "stall":
            self.closing.wait()
        refused = {"bad_key": "", "refuse_runs": "upsertBucket", "refuse_listing": "runs("}
        if self.fault in refused and refused[self.fault] in query:
            return 403, {"errors": [{"message": "permission denied"}]}
        if "upsertBucket" in query and (name := variables.get("name")) in self.deleted:
            message = f"run {name} was previously created and deleted; try a new run name"
            return 409, {"errors": [{"message": message}]}
        return 200, {"data": self._data(query, variables)}

    def delete_runs(self):
        self.deleted |= set(self.runs)
        self.runs.clear()

    def _data(self, query, variables):
        if "RunResumeStatus" in query:
            run = self.runs.get(variables["name"])
            rows = self.histories.get(variables["name"], [])
            bucket = run and {
                "id": run["id"],
                "name": run["name"],
                "wandbConfig": '{"t": {}}',
                "config": "{}",
                "summaryMetrics": run.get("summaryMetrics", "{}"),
                "historyTail": json.dumps(rows[-1:]),
                "historyLineCount": len(rows),
                "eventsTail": "[]",
                "eventsLineCount": 0,
                "logLineCount": 0,
            }
            return {"model": {"id": "1", "name": "nsdt", "bucket": bucket}}
        if "upsertBucket" in query:
            name = variables.get("name") or variables["id"]
            run = self.runs.setdefault(name, {"id": name, "name": name, "state": "running"})
            run.setdefault("displayName", variables.get("displayName"))
            project = {"id": "1", "name": "nsdt", "entity": {"id": "1", "name": "team"}}
            return {"upsertBucket": {"bucket": run | {"project": project}, "inserted": True}}
        if "createRunFiles" in query:
            url = os.environ["WANDB_BASE_URL"]
            files = [{"name": name, "uploadUrl": f"{url}/{name}"} for name in variables["files"]]
            return {"createRunFiles": {"runID": "1", "uploadHeaders": [], "files": files}}
        if "createArtifact(" in query:
            request = variables.get("input", variables)
            self.artifacts.append((request["artifactTypeName"], request["artifactCollectionName"]))
            artifact = {"id": "1", "state": "COMMITTED", "artifactSequence": {}}
            return {"createArtifact": {"artifact": artifact}}
        if "runs(" in query:
            edges = [{"node": run, "cursor": name} for name, run in self.runs.items()]
            page = {"edges": edges, "pageInfo": {"hasNextPage": False}}
            return {"project": {"runCount": len(edges), "runs": page} if edges else None}
        if "viewer" in query:
            return {"viewer": {"id": "1", "entity": "team", "username": "user", "flags": "{}"}}
        return {"project": None}

    def summaries(self):
        return {run["displayName"]: json.loads(run["summaryMetrics"]) for run in self.runs.values()}


def notices(caplog):
    return [entry.getMessage() for entry in caplog.records if entry.name.startswith("nsdt")]


def new_process():
    """Forget what W&B and nsdt decide once a process."""
    wandb.teardown()
    writer.server.cache_clear()
    tracking._say_once.cache_clear()


@pytest.fixture
def project(monkeypatch, tmp_path_factory):
    """A logged-in user and a loopback server, isolated from the real user's W&B settings."""
    state = Project()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.headers.get("Content-Encoding") == "gzip":
                body = gzip.decompress(body)
            status, reply = state.answer(self.path, json.loads(body))
            if not state.closing.is_set():
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

        def do_PUT(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    new_process()
    for name in [name for name in os.environ if name.startswith(("WANDB_", "XDG_"))]:
        monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("NETRC", str(home / ".netrc"))
    monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("WANDB_API_KEY", KEY)
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    yield state
    state.closing.set()
    new_process()
    server.shutdown()
    server.server_close()


@pytest.fixture
def logged_out(project, monkeypatch):
    monkeypatch.delenv("WANDB_API_KEY")
    return project
