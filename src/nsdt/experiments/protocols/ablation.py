"""Table 3: the models without their regularizers, and without each departure from the paper."""

from collections.abc import Sequence
from typing import Any

from nsdt.experiments.job import Fit, Job, Skip

TO_THE_LETTER = {"start": "random", "binning": "equal_width"}


def fits(
    job: Job,
    *,
    leave_out: list[str],
    leave_out_on: list[str],
    vary_sets_on: Sequence[str] = (),
    tuned: dict[str, Any] | None = None,
) -> list[Fit]:
    """List the variants of G-NSDT or NSDT. configs/protocol/ablation.yaml has the arguments."""
    class_name = job.model["_target_"].rpartition(".")[2]
    varies_sets = job.dataset_name in vary_sets_on
    if class_name == "NSDTClassifier":
        if varies_sets:
            return [Fit(), Fit("set_per_branch", {"set_per_branch": True})]
        return [Fit()]
    if class_name != "GNSDTClassifier":
        raise Skip("only G-NSDT and NSDT are ablated")

    variants = [
        Fit(),
        Fit("no_regularizers", {"regularizer_weight": 0.0}),
        Fit("random_start", {"start": "random"}),
        Fit("random_start_no_regularizers", {"start": "random", "regularizer_weight": 0.0}),
        Fit("paper_to_the_letter", TO_THE_LETTER, tuned=tuned or {}),
    ]
    if varies_sets:
        variants.append(Fit("no_set_shift", {"set_shift": 0.0}))
    if job.dataset_name in leave_out_on:
        variants += [Fit(f"without_{name}", {f"regularizers.{name}": 0.0}) for name in leave_out]
    return variants
