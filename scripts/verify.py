"""Train a few cheap published cells again, and compare their scores: make verify."""

import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from nsdt.records.key import current_key
from nsdt.records.record import Record
from nsdt.records.store import read_records

DATASETS = ("higgs", "credit")
MODELS = ("dtree", "lightgbm", "gnsdt", "ramp_rules")
# Another processor rounds differently, which moves a score about as much as another seed does.
TOLERANCE = 0.01


def faults(published: list[Record], fresh: list[Record]) -> list[str]:
    """Print each comparison, and return a message for each that fails."""
    by_key = {current_key(record): record for record in published}
    found = []
    for record in fresh:
        cell = f"{record.dataset} {record.model}"
        if record.key not in by_key:
            found.append(f"{cell}: no published run has today's settings")
            continue
        for metric in ("balanced_accuracy", "auc"):
            was = getattr(by_key[record.key].metrics.test, metric)
            now = getattr(record.metrics.test, metric)
            print(f"{cell} {metric}: published {was:.4f}, now {now:.4f}")
            if abs(now - was) > TOLERANCE:
                found.append(f"{cell}: {metric} moved by more than {TOLERANCE}")
    return found


def _has_published_data(name: str, published: list[Record]) -> bool:
    data_dir = Path(os.environ.get("NSDT_DATA_DIR", "data"))
    if not any((data_dir / name).glob("[!.]*")):  # loading it would start a download
        return False
    fingerprint = import_module(f"nsdt.datasets.{name}").load(data_dir).fingerprint
    return any(record.data.fingerprint == fingerprint for record in published)


def main() -> None:
    published = read_records("results/published")[0]
    datasets = [name for name in DATASETS if _has_published_data(name, published)]
    if not datasets:
        sys.exit("error: no dataset here is a published one; fetch Credit with `nsdt data credit`")
    with tempfile.TemporaryDirectory() as folder:
        grid = [f"dataset={','.join(datasets)}", f"model={','.join(MODELS)}", "seed=0", "fold=0"]
        options = ["hydra/launcher=joblib", "accelerator=cpu", "logger=none"]
        command = Path(sys.executable).with_name("nsdt-experiment")
        subprocess.run([command, "-m", *grid, *options, f"results_dir='{folder}'"], check=True)
        if found := faults(published, read_records(folder)[0]):
            sys.exit("\n".join(f"error: {fault}" for fault in found))


if __name__ == "__main__":
    main()
