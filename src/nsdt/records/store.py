"""The folder of records: RESULTS_DIR/runs/<dataset>/<model>/<variant>-seed<seed>-<key>.json."""

import json
import os
from pathlib import Path

from pydantic import ValidationError

from nsdt.atomic import write_text
from nsdt.errors import InputError
from nsdt.records.record import FORMAT_VERSION, Record, migrate_format_1

RULES_SUFFIX = ".rules.json"

Folder = str | os.PathLike[str]


def run_name(*, dataset: str, model: str, variant: str, seed: int, key: str) -> str:
    """The relative path, without a suffix, that a run's record, checkpoint and log share."""
    return f"{dataset}/{model}/{variant}-seed{seed}-{key}"


def record_path(results_dir: Folder, record: Record) -> Path:
    name = run_name(
        dataset=record.dataset,
        model=record.model,
        variant=record.variant,
        seed=record.seed,
        key=record.key,
    )
    return Path(results_dir, "runs", f"{name}.json")


def rules_path(results_dir: Folder, record: Record) -> Path:
    """Where the record's RuleSet lies, if it has one."""
    return record_path(results_dir, record).with_suffix(RULES_SUFFIX)


def write_record(results_dir: Folder, record: Record) -> Path:
    path = record_path(results_dir, record)
    write_text(path, record.model_dump_json(indent=1) + "\n")
    return path


def read_record(path: Path) -> Record:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}); run its command again") from None
    version = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{path} has the newer format {version}; upgrade nsdt to read it")
    if version == 1:
        content = migrate_format_1(content)
    try:
        return Record.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc'])) or 'content'}: {first['msg']}"
        raise InputError(f"{path} is damaged ({cause}); run its command again") from None


def read_records(results_dir: Folder) -> tuple[list[Record], list[str]]:
    """Return the folder's records, and one message for each file that is not one."""
    records: dict[Path, Record] = {}  # by proper path, so that a stray copy counts once
    problems = []
    for path in sorted(Path(results_dir, "runs").rglob("*.json")):
        if path.name.endswith(RULES_SUFFIX):
            continue
        try:
            record = read_record(path)
        except (InputError, OSError) as error:
            problems.append(str(error))
        else:
            records[record_path(results_dir, record)] = record
    return list(records.values()), problems
