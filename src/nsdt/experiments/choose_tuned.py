"""Write the best tuning trial of each dataset and model as a config file.

python -m nsdt.experiments.choose_tuned RESULTS_DIR configs/tuned
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from omegaconf import OmegaConf

from nsdt.atomic import write_text
from nsdt.datasets.catalog import BUILT_IN
from nsdt.errors import InputError
from nsdt.experiments.job import with_changes
from nsdt.records.record import Record
from nsdt.records.store import read_records


def choose_tuned(results_dir: Path, out: Path, *, budget: str, metric: str | None) -> None:
    """Write ``out/<dataset>/<model>.yaml`` for each search that `results_dir` holds.

    Parameters
    ----------
    results_dir : Path
        Holds the records of `protocol=tune`. Trials that override the model are ignored.
    out : Path
        The ``tuned`` folder of a config folder.
    budget : str
        Only trials at this budget count.
    metric : {"balanced_accuracy", "auc", "accuracy", "r2", "deviance_explained"}
        The validation score to maximize, averaged over seeds. If None, the balanced accuracy,
        or for amounts the deviance explained.
    """
    records, problems = read_records(results_dir)
    if problems:
        raise InputError(problems[0])
    searches = defaultdict(list)
    for record in sorted(records, key=lambda record: record.finished_at):
        is_preset = all(key.startswith("dataset.") for key in record.overrides)
        if record.trial and record.budget == budget and is_preset and not record.superseded:
            searches[record.dataset, record.model, record.variant].append(record)
    if not searches:
        raise InputError(f"{results_dir} has no trial at the {budget} budget; run protocol=tune")
    for (dataset, model, variant), search in sorted(searches.items()):
        # A user's file may need options to be read at all, so these count if there is no other.
        search = [record for record in search if not record.overrides] or search
        best, note = _best_trial(search, metric or search[-1].metrics.val.main()[0])
        assert best.trial is not None
        name, package = model, "model"
        if variant == "tune_paper_to_the_letter":
            name, package = f"{model}_ablation", "protocol.tuned"
        values = OmegaConf.to_yaml(with_changes({}, best.trial.values))
        header = [f"@package {package}"]
        if dataset not in BUILT_IN:
            header.append(f"@data {best.data.fingerprint}")
        comment = "".join(f"# {line}\n" for line in header + note)
        write_text(out / dataset / f"{name}.yaml", comment + values)
        print(f"{dataset} {name}:", *note)


def _best_trial(search: list[Record], metric: str) -> tuple[Record, list[str]]:
    """Return a record of the best trial, and sentences on how it was chosen.

    Scores on a subsample are never compared with scores on all training rows, which come first.
    """
    search = [record for record in search if record.data.fingerprint == search[-1].data.fingerprint]
    if any(getattr(record.metrics.val, metric) is None for record in search):
        name, _ = search[-1].metrics.val.main()
        raise InputError(
            f"some trials on {search[-1].dataset} have no {metric}; try --metric {name}"
        )
    on_all_rows = [record for record in search if record.data.max_train_rows is None]
    subsampled = [record for record in search if record.data.max_train_rows is not None]
    subsampled = [r for r in subsampled if r.data.n_train == subsampled[-1].data.n_train]

    trials = _complete_trials(on_all_rows or subsampled)
    scores = {
        number: fmean(getattr(record.metrics.val, metric) for record in seeds)
        for number, seeds in sorted(trials.items())
    }
    best = max(scores, key=lambda number: scores[number])  # a tie goes to the earlier trial
    untuned = f", untuned {scores[0]:.4f}" if 0 in scores else ""
    note = [
        f"Trial {best}, the best of {len(scores)}: validation {metric} {scores[best]:.4f}{untuned}."
    ]
    if subsampled:
        n_trials, n_rows = len(_complete_trials(subsampled)), subsampled[-1].data.n_train
        source = "Those ran on all training rows, after" if on_all_rows else "The search was"
        note.append(f"{source} {n_trials} trials on a subsample of {n_rows:,} training rows.")
    return trials[best][0], note


def _complete_trials(search: list[Record]) -> dict[int, list[Record]]:
    """Map each trial that was run with all the seeds to its newest record per seed."""
    newest: dict[int, dict[int, Record]] = defaultdict(dict)
    for record in search:
        assert record.trial is not None
        newest[record.trial.number][record.seed] = record
    seeds = max(newest.values(), key=len).keys()
    return {n: list(found.values()) for n, found in newest.items() if found.keys() == seeds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results_dir", type=Path)
    parser.add_argument("out", type=Path, help="the tuned/ folder of a config folder")
    parser.add_argument("--budget", default="cpu")
    metrics = ["balanced_accuracy", "auc", "accuracy", "r2", "deviance_explained"]
    parser.add_argument("--metric", choices=metrics)
    try:
        choose_tuned(**vars(parser.parse_args()))
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
