"""Time and memory on Credit resampled to many rows, and start-up times. Memory needs Linux."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from nsdt import GNSDTClassifier, RuleSet
from nsdt.datasets import credit
from scripts.benchmark.measure import print_table, seconds


def report(data_dir: str, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model_file, rows = str(Path(folder) / "model.json"), []
        jobs = [
            ("fit", 120_000),
            ("fit", 1_200_000),
            ("predict", 1_000_000),
            ("predict", 10_000_000),
        ]
        for task, n_rows in jobs:
            # A new process each, so that memory freed by one task cannot hide the next one's.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                numbers = pool.submit(_run, task, n_rows, data_dir, model_file).result()
            rows.append([task, f"{n_rows:,}", *(f"{number:.1f}" for number in numbers)])
        header = ["", "rows", "seconds", "frame, MB", "peak beyond frame and output, MB"]
        print_table("G-NSDT on Credit resampled, 1 thread", header, rows)

        load = f"import sys, nsdt; nsdt.RuleSet.load({model_file!r}); "
        load += "assert 'torch' not in sys.modules"
        nsdt_help = [str(Path(sys.executable).with_name("nsdt")), "--help"]
        imports = subprocess.run([sys.executable, "-Ximporttime", *nsdt_help], capture_output=True)
        if imports.returncode or b" torch\n" in imports.stderr:
            sys.exit("error: nsdt --help fails, or imports torch")
        commands = {
            "`nsdt --help`, without torch": nsdt_help,
            "`import nsdt` and load a model, without torch": [sys.executable, "-c", load],
        }
        rows = [[name, f"{_command_seconds(c, 2 * repeats):.2f}"] for name, c in commands.items()]
        print_table("Start-up, the interpreter's included", ["", "seconds"], rows)


def _command_seconds(command: list[str], repeats: int) -> float:
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True), repeats)


def _run(task: str, n_rows: int, data_dir: str, model_file: str) -> tuple[float, float, float]:
    torch.set_num_threads(1)
    data = credit.load(data_dir)
    rows = np.random.default_rng(0).integers(len(data.y), size=n_rows)
    X, y = data.X.iloc[rows].reset_index(drop=True), data.y[rows]
    with threadpool_limits(1):
        if task == "fit":
            model = GNSDTClassifier(class_weight="balanced", random_state=0).fit(X[:500], y[:500])
            time, extra = _time_and_memory(lambda: model.fit(X, y))
            model.rules_.save(model_file)
        else:
            rules = RuleSet.load(model_file)
            time, extra = _time_and_memory(lambda: rules.predict_proba(X))
            extra -= n_rows * 2 * 8
    return time, X.memory_usage().sum() / 1e6, extra / 1e6


def _time_and_memory(action: Callable[[], object]) -> tuple[float, int]:
    Path("/proc/self/clear_refs").write_text("5", "utf-8")  # resets the peak
    before = _peak_bytes()
    return seconds(action, 1), _peak_bytes() - before


def _peak_bytes() -> int:
    return 1024 * int(
        re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text("utf-8"))[0]
    )
