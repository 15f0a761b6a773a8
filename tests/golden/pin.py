"""Write the golden files of the installed release, from generated data.

Run it once per release, with that release installed:

    python -m tests.golden.pin tests/golden/<commit>
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import nsdt
from tests.export.databases import DATABASES
from tests.golden.scoring import command_predictions, python_scores, read_frame, sql_predictions

BIN = Path(sys.executable).parent
CLASSIFIERS = {
    "ramp_rules": ("RampRulesClassifier", {"max_rules": 12, "monotonic_cst": {"age": -1}}),
    "gnsdt": ("GNSDTClassifier", {"max_leaves": 10, "n_bins": 8}),
    "nsdt": ("NSDTClassifier", {"max_leaves": 10, "n_bins": 8, "class_weight": "balanced"}),
}
RUNS = [
    "model=dtree",
    "model=dtree split_seed=3 seed=1",
    "model=dtree protocol=noise",
    "model=knn protocol=tune only=trial_1",
    "model=snn",
    "model=nsdt model.max_leaves=4",
    "model=gnsdt model.max_leaves=4",
    "model=ramp_rules model.max_rules=4",
]


def customers(n_rows, seed):
    """Numbers, a flag, levels, dates, blanks and the code -999, all of which bear on the target."""
    rng = np.random.default_rng(seed)
    days = rng.integers(0, 1500, n_rows)
    table = pd.DataFrame(
        {
            "id": [f"c{seed}-{number:04d}" for number in range(n_rows)],
            "age": rng.integers(18, 80, n_rows),
            "monthly income": rng.lognormal(8, 0.5, n_rows).round(2),
            "plan": rng.choice(["basic", "plus", "New York's", "None"], n_rows),
            "paperless": rng.random(n_rows) < 0.4,
            "joined": pd.Timestamp("2019-01-01") + pd.to_timedelta(days, "D"),
        }
    )
    is_refused = rng.random(n_rows) < 0.1
    log_odds = (
        (50 - table["age"]) / 15
        + 1.5 * table["plan"].isin(["basic", "None"]) * (table["monthly income"] < 3000)
        + 1.2 * table["paperless"]
        + (days - 750) / 500
        + 2 * is_refused
        - 1.5
    )
    table["churn"] = np.where(rng.logistic(size=n_rows) < log_odds, "yes", "no")
    table.loc[is_refused, "monthly income"] = -999
    for name in ("age", "plan", "joined"):
        table[name] = table[name].mask(rng.random(n_rows) < 0.04)
    return table


def pin_models(folder, scratch):
    train, new = scratch / "train.csv", folder / "new.csv"
    customers(3000, seed=0).to_csv(train, index=False)
    rows = customers(40, seed=1)
    rows.loc[:2, "plan"] = "gold"  # a level that training lacks
    rows.to_csv(new, index=False)
    for kind, (class_name, settings) in CLASSIFIERS.items():
        options = ["--model", kind, "--max-rules", "12", "--missing", "monthly income=-999"]
        out = folder / f"command-{kind}" / "model.json"
        fit = [BIN / "nsdt", "fit", train, "--target", "churn", "--out", out, *options]
        subprocess.run(fit, check=True)
        frame = read_frame(train)
        classifier = getattr(nsdt, class_name)(random_state=0, **settings)
        classifier.fit(frame.drop(columns=["id", "churn"]), frame["churn"])
        classifier.rules_.save(folder / f"python-{kind}" / "model.json")
    for model in folder.glob("*/model.json"):
        command_predictions(model, new, model.with_name("predict.csv"))
        python_scores(model, new).to_csv(model.with_name("python.csv"), index=False)
        for database in DATABASES:
            result = sql_predictions(model, new, database)
            result.to_csv(model.with_name(f"{database.__name__}.csv"), index=False)


def pin_records(folder, scratch):
    """Keep the records, and the keys that each command gave."""
    runs = []
    for run in RUNS:
        arguments = ["dataset=planted", "budget=smoke", "logger=none", *run.split()]
        command = [BIN / "nsdt-experiment", *arguments]
        results = scratch / str(len(runs))
        subprocess.run([*command, f"results_dir={results}"], check=True)
        shutil.copytree(results / "runs", folder / "runs", dirs_exist_ok=True)
        runs.append(
            {
                "arguments": arguments,
                "keys": sorted(
                    json.loads(path.read_text())["key"]
                    for path in results.glob("runs/*/*/*.json")
                    if not path.name.endswith(".rules.json")
                ),
            }
        )
    (folder / "commands.json").write_text(json.dumps(runs, indent=1) + "\n")


def main(folder):
    for part in ("models", "records"):
        (folder / part).mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        pin_models(folder / "models", Path(scratch))
        pin_records(folder / "records", Path(scratch))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
