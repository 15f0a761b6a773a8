"""What the workflow's functions return."""

from dataclasses import dataclass, field

from nsdt.ruleset import RuleSet
from nsdt.table.scores import AnyScores


@dataclass(frozen=True)
class Outcome:
    """A new model, and what its maker should know.

    Attributes
    ----------
    rules : RuleSet
        The model. Call ``rules.save(path)`` to keep it.
    scores : dict
        After a fit, the held-out scores of the model and of a plain tree, by name.
    warnings : list of str
        What the command would print.
    fold_scores : list
        After a fit with `cv`, the scores of each fold.
    """

    rules: RuleSet
    scores: dict[str, AnyScores]
    warnings: list[str]
    fold_scores: list[AnyScores] = field(default_factory=list)
