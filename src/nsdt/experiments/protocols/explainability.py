"""Tables 6 to 9: they are read from a rule model's record and RuleSet, so Table 2's fit serves."""

from nsdt.experiments.job import Fit, Job, Skip

RULE_MODELS = ("NSDTClassifier", "GNSDTClassifier", "RampRulesClassifier")


def fits(job: Job) -> list[Fit]:
    if job.model["_target_"].rpartition(".")[2] not in RULE_MODELS:
        raise Skip("it has no rules to read")
    return [Fit()]
