"""Print the tables of docs/reference/performance.md. Run it from the checkout: make benchmark."""

import argparse
import os

import yaml

from scripts.benchmark import accuracy, intervals, limits, reasons, scale, spark, speed, tables

DEFAULT_PARTS = ["speed", "fast_path", "scale", "limits"]
PARTS = [*DEFAULT_PARTS, "spark", "accuracy", "spread", "intervals", "reasons"]
DEFAULT_MODELS = [name for name in speed.MODELS if name != "catboost"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=DEFAULT_PARTS)
parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
parser.add_argument("--datasets", nargs="+", choices=speed.DATASETS, default=speed.DATASETS)
parser.add_argument("--models", nargs="+", choices=speed.MODELS, default=DEFAULT_MODELS)
parser.add_argument("--tasks", nargs="+", choices=tables.METRICS, default=list(tables.METRICS))
parser.add_argument(
    "--folds", nargs="+", type=int, default=tables.TEST_FOLDS, help="choose among designs on fold 0"
)
parser.add_argument(
    "--ramp", type=yaml.safe_load, default={}, help="ramp rules' arguments, as '{max_rules: 128}'"
)
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument("--data-dir", default=os.environ.get("NSDT_DATA_DIR", "data"))

if __name__ == "__main__":
    arguments = parser.parse_args()
    if "speed" in arguments.parts:
        chosen = arguments.datasets, arguments.models, arguments.threads
        speed.report(arguments.data_dir, *chosen, arguments.repeats)
    if "fast_path" in arguments.parts:
        speed.report_fast_path(arguments.data_dir, arguments.datasets, arguments.repeats)
    if "scale" in arguments.parts:
        scale.report(arguments.data_dir, arguments.repeats)
    if "limits" in arguments.parts:
        limits.report(arguments.repeats)
    if "accuracy" in arguments.parts:
        accuracy.report(arguments.data_dir, arguments.tasks, arguments.folds, arguments.ramp)
    if "spread" in arguments.parts:
        accuracy.report_spread(arguments.data_dir, arguments.ramp)
    if "intervals" in arguments.parts:
        intervals.report()
    if "reasons" in arguments.parts:
        reasons.report(arguments.data_dir)
    if "spark" in arguments.parts:
        spark.report(arguments.repeats)
