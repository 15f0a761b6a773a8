"""W&B's files on this machine: a folder for each run, with a receipt once the run is complete."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from nsdt.atomic import write_text

RECEIPT = "nsdt-receipt.txt"


class RunFolder:
    """RESULTS_DIR/wandb, or a folder in the user's cache if the results are read-only or in git."""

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

    def receipts(self, run_id: str) -> list[str]:
        """The receipts of the complete runs that have this id, with or without a suffix."""
        files = self.path.glob(f"*run-*-{run_id}*/{RECEIPT}")
        return [file.read_text(encoding="utf-8") for file in files]

    def clear(self, run_id: str) -> None:
        """Delete older and unfinished copies of a run, so that `wandb sync` does not send them."""
        if not self.path.exists():
            write_text(self.path / ".gitignore", "*\n")
        for copy in self.path.glob(f"*run-*-{run_id}*"):
            shutil.rmtree(copy)


def _is_committed(results_dir: Path) -> bool:
    if not shutil.which("git"):
        return False
    command = ["git", "ls-files", "runs", "tables"]
    return bool(subprocess.run(command, cwd=results_dir, capture_output=True, check=False).stdout)
