"""Print the tables of docs/reference/performance.md. Run it from the checkout: make benchmark."""

import argparse
import os

from scripts.benchmark import scale, speed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--parts", nargs="+", choices=["speed", "scale"], default=["speed", "scale"])
parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
parser.add_argument("--datasets", nargs="+", choices=speed.DATASETS, default=speed.DATASETS)
parser.add_argument("--models", nargs="+", choices=speed.MODELS, default=speed.MODELS)
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument("--data-dir", default=os.environ.get("NSDT_DATA_DIR", "data"))

if __name__ == "__main__":
    arguments = parser.parse_args()
    if "speed" in arguments.parts:
        for threads in arguments.threads:
            speed.report(
                arguments.data_dir, arguments.datasets, arguments.models, threads, arguments.repeats
            )
    if "scale" in arguments.parts:
        scale.report(arguments.data_dir, arguments.repeats)
