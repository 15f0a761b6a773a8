"""W&B's files on this machine: one folder a run, with a receipt in it once the run is whole."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from nsdt.atomic import write_text

RECEIPT = "nsdt-receipt.txt"


class RunFolder:
    """RESULTS_DIR/wandb, or a folder in the user's cache if the results are not ours to change."""

    def __init__(self, results_dir: Path) -> None:
        results_dir = results_dir.resolve()
        self.path = results_dir / "wandb"
        if self.path.exists():
            usable = os.access(self.path, os.W_OK)
        else:
            usable = os.access(results_dir, os.W_OK) and not _is_committed(results_dir)
        if not usable:
            cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
            digest = hashlib.sha256(bytes(results_dir)).hexdigest()[:8]
            self.path = cache / "nsdt" / f"{results_dir.name}-{digest}" / "wandb"

    def holds(self, run_id: str, receipt: str) -> bool:
        files = self.path.glob(f"*run-*-{run_id}*/{RECEIPT}")
        return any(file.read_text(encoding="utf-8") == receipt for file in files)

    def clear(self, run_id: str) -> None:
        """Drop older and unfinished copies, which `wandb sync` would send over the new run."""
        if not self.path.exists():
            write_text(self.path / ".gitignore", "*\n")
        for copy in self.path.glob(f"*run-*-{run_id}*"):
            shutil.rmtree(copy)


def _is_committed(results_dir: Path) -> bool:
    if not shutil.which("git"):
        return False
    command = ["git", "ls-files", "runs", "tables"]
    return bool(subprocess.run(command, cwd=results_dir, capture_output=True, check=False).stdout)
