"""Table 3: G-NSDT with and without its regularizers, from each start."""

from nsdt.experiments.job import Fit, Job, Skip


def fits(job: Job, *, leave_out: list[str], leave_out_on: list[str]) -> list[Fit]:
    if not job.model["_target_"].endswith(".GNSDTClassifier"):
        raise Skip("only G-NSDT is ablated")
    left_out = leave_out if job.dataset_name in leave_out_on else []
    return [
        Fit(),
        Fit("no_regularizers", {"regularizer_weight": 0.0}),
        Fit("random_start", {"start": "random"}),
        Fit("random_start_no_regularizers", {"start": "random", "regularizer_weight": 0.0}),
        Fit("paper_to_the_letter", {"start": "random", "binning": "equal_width"}),
        *(Fit(f"without_{name}", {f"regularizers.{name}": 0.0}) for name in left_out),
    ]
