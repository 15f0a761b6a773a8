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
from nsdt.errors import InputError
from nsdt.experiments.job import with_changes
from nsdt.records.record import Record
from nsdt.records.store import read_records


def choose_tuned(results_dir: Path, out: Path, *, budget: str, metric: str) -> None:
    records, problems = read_records(results_dir)
    if problems:
        raise InputError(problems[0])
    searches = defaultdict(list)
    for record in sorted(records, key=lambda record: record.finished_at):
        if record.trial and record.budget == budget and not record.overrides:
            searches[record.dataset, record.model].append(record)
    if not searches:
        raise InputError(f"{results_dir} has no trial at the {budget} budget; run protocol=tune")
    for (dataset, model), search in sorted(searches.items()):
        trials = _comparable_trials(search)
        scores = {
            number: fmean(getattr(record.metrics.val, metric) for record in seeds)
            for number, seeds in sorted(trials.items())
        }
        best = max(scores, key=scores.__getitem__)  # a tie goes to the earlier trial
        trial = trials[best][0].trial
        assert trial is not None
        untuned = f", untuned {scores[0]:.4f}" if 0 in scores else ""
        note = f"Trial {best}, the best of {len(scores)}: validation {metric} {scores[best]:.4f}"
        values = OmegaConf.to_yaml(with_changes({}, trial.values))
        write_text(
            out / dataset / f"{model}.yaml", f"# @package model\n# {note}{untuned}.\n{values}"
        )
        print(f"{dataset} {model}: {note}{untuned}")


def _comparable_trials(search: list[Record]) -> dict[int, list[Record]]:
    """Each trial's newest record per seed, on the newest data, if it has all the seeds."""
    newest: dict[int, dict[int, Record]] = defaultdict(dict)
    for record in search:
        if record.trial and record.data.fingerprint == search[-1].data.fingerprint:
            newest[record.trial.number][record.seed] = record
    seeds = max(newest.values(), key=len).keys()
    return {n: list(found.values()) for n, found in newest.items() if found.keys() == seeds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results_dir", type=Path)
    parser.add_argument("out", type=Path, help="the tuned/ folder of a config folder")
    parser.add_argument("--budget", default="cpu")
    parser.add_argument(
        "--metric", default="balanced_accuracy", choices=["balanced_accuracy", "auc"]
    )
    try:
        choose_tuned(**vars(parser.parse_args()))
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
