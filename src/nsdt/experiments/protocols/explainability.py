"""Tables 6 to 8. They are read from the record and the rules of Table 2's fit."""

from nsdt.experiments.job import Fit, Job, Skip

RULE_MODELS = ("NSDTClassifier", "GNSDTClassifier", "RampRulesClassifier")


def fits(job: Job) -> list[Fit]:
    """List the default fit, if the model has rules."""
    if job.model["_target_"].rpartition(".")[2] not in RULE_MODELS:
        raise Skip("it has no rules to read")
    return [Fit()]
