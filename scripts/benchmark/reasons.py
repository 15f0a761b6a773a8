"""How often two seeds of ramp rules give a row of Credit the same top reason."""

import numpy as np

from nsdt import RampRulesClassifier
from nsdt.datasets import credit
from nsdt.datasets.splits import split_rows
from scripts.benchmark.measure import print_table
from scripts.benchmark.tables import DRAWN_SHARE, draw_rows

SEEDS = (0, 1)


def report(data_dir: str) -> None:
    data = credit.load(data_dir)
    split = split_rows(data, 0)

    def agreement(share: float) -> str:
        reasons = []
        for seed in SEEDS:
            rows = draw_rows(split.train, share, seed)
            model = RampRulesClassifier(random_state=seed).fit(data.X.iloc[rows], data.y[rows])
            reasons.append(model.rules_.reasons(data.X.iloc[split.val], n=1)["reason_1"].to_numpy())
        return f"{np.mean(reasons[0] == reasons[1]):.1%}"

    rows = [[f"{share:.0%}", agreement(share)] for share in (1.0, DRAWN_SHARE)]
    title = f"Same top reason from seeds {SEEDS}, on {len(split.val):,} validation rows"
    print_table(title, [f"share of {len(split.train):,} training rows", "ramp rules"], rows)
