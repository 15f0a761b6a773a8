"""nsdt fit: learn rules from a file, and score them on rows that they have not seen."""

import sys
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import nsdt
from nsdt.cli.options import TableFile, check_out, reads_a_table
from nsdt.cli.printing import outcome, print_rules, print_scores, print_table, say, warn
from nsdt.errors import InputError
from nsdt.limits import MAX_RULES

if TYPE_CHECKING:
    from nsdt.io.reader import ReadOptions, TrainingTable
    from nsdt.metrics import Scores
    from nsdt.rules.ruleset import RuleSet

# --model -> its class in nsdt, and the argument that --max-rules sets
_MODELS = {
    "ramp_rules": ("RampRulesClassifier", "max_rules"),
    "gnsdt": ("GNSDTClassifier", "max_leaves"),
    "nsdt": ("NSDTClassifier", "max_leaves"),
}
_CLASS_WEIGHTS = {"none": None, "balanced": "balanced"}
_N_RULES_SHOWN = 3
_MAX_COLUMNS_SHOWN = 60
_FEW_ROWS = 20
_WIDE_AUC_GAP = 0.05


def _columns(help: str) -> Any:
    return typer.Option(metavar="COLUMN", help=f"{help} Repeatable.")


@reads_a_table
def fit(
    file: TableFile,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column of two classes.")],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    model: Annotated[str, typer.Option(metavar="NAME", help=" or ".join(_MODELS))] = "ramp_rules",
    positive: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The label that rules speak of.")
    ] = None,
    test: Annotated[
        Path | None, typer.Option(help="Score on this file, not on a random fifth of the rows.")
    ] = None,
    drop: Annotated[list[str] | None, _columns("Leave a column out.")] = None,
    categorical: Annotated[list[str] | None, _columns("Read a column as levels.")] = None,
    numeric: Annotated[list[str] | None, _columns("Read a column as numbers, not an id.")] = None,
    max_rules: Annotated[
        int | None, typer.Option(min=2, max=MAX_RULES, metavar="N", help="Make at most N rules.")
    ] = None,
    max_conditions: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Ramp rules: at most N in a rule.")
    ] = None,
    increasing: Annotated[
        list[str] | None, _columns("Ramp rules: the score never falls as this rises.")
    ] = None,
    decreasing: Annotated[
        list[str] | None, _columns("Ramp rules: the score never rises as this rises.")
    ] = None,
    class_weight: Annotated[
        str, typer.Option(metavar="NAME", help="none, or balanced to weigh both classes alike.")
    ] = "none",
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="For the split and training.")
    ] = 0,
    *,
    reading: "ReadOptions",
) -> None:
    """Learn rules from a table, score them on held-out rows, and save them."""
    from nsdt.explain.inputs import read_labelled, two_labels
    from nsdt.explain.leaks import leak_warnings
    from nsdt.explain.reasons import SHARES_NOTE, training_shares
    from nsdt.io.reader import read_training
    from nsdt.metrics import score
    from nsdt.tabular.schema import learn_columns

    class_name, size_argument = _choose("--model", model, _MODELS)
    weighting = _choose("--class-weight", class_weight, _CLASS_WEIGHTS)
    if model != "ramp_rules" and (max_conditions or increasing or decreasing):
        raise InputError("--max-conditions, --increasing and --decreasing need --model ramp_rules")
    check_out(out, file, test)
    reading = replace(
        reading,
        drop=tuple(drop or ()),
        categorical=tuple(categorical or ()),
        numeric=tuple(numeric or ()),
    )
    table = read_training(file, target, reading)
    reading = replace(reading, missing=table.missing)
    target, labels = str(table.y.name), two_labels(table.y, positive)
    X, y = table.X, (table.y == labels[1]).to_numpy()
    asked = {
        size_argument: max_rules,
        "max_conditions": max_conditions,
        "monotonic_cst": _directions(increasing or [], decreasing or [], X.columns.tolist()),
    }
    settings = {name: value for name, value in asked.items() if value}
    given = test and read_labelled(test, learn_columns(X), target, labels, reading)
    say(f"{file.name}: {len(y):,} rows, {y.sum():,} ({y.mean():.1%}) with {target} = {labels[1]}")
    if positive is None and y.mean() > 0.5:
        say(f"To have the rules speak of the rarer label, give --positive {labels[0]!r}")
    _print_columns(table)
    warn(table.notices + leak_warnings(X, y))

    from nsdt.models.holdout import hold_out, pruned_tree  # slow, so after the input is checked

    if given:
        X_test, y_test = given.X, given.y
    else:
        held_out = hold_out(y, seed)
        X, y, X_test, y_test = X[~held_out], y[~held_out], X[held_out], y[held_out]
    say(f"\nTraining {model} on {len(y):,} rows…")
    classifier = getattr(nsdt, class_name)(
        class_weight=weighting, random_state=seed, verbose=sys.stderr.isatty(), **settings
    ).fit(X, y)
    tree = pruned_tree(X, y, class_weight=weighting, seed=seed)
    scores = {
        name: score(y_test, fitted.predict_proba(X_test)[:, 1])
        for name, fitted in {model: classifier, "plain tree": tree}.items()
    }
    options = {
        "model": model,
        "max_rules": max_rules,
        "max_conditions": max_conditions,
        "class_weight": class_weight,
        "seed": seed,
    }
    notes = {
        **classifier.rules_.notes,
        "nsdt": version("nsdt"),
        "file": file.name,
        "fingerprint": table.fingerprint,
        "n_training_rows": len(y),
        "test_file": test and test.name,
        "options": options,
        "reading": reading.to_dict(),
        "scores": {name: asdict(values) for name, values in scores.items()},
        SHARES_NOTE: training_shares(classifier.rules_, X),
    }
    rules = replace(classifier.rules_, target=target, labels=labels, notes=notes)
    rules.save(out)
    _print_result(rules, scores, test, int(min(y_test.sum(), (~y_test).sum())))
    warn(given.warnings(rules) if given else [])
    if weighting:
        warn(["with --class-weight balanced, the probabilities overstate the rarer class"])
    if model == "ramp_rules" and _is_far_behind(scores[model], scores["plain tree"]):
        warn(["the plain tree scores far better; try --model gnsdt, which starts from a tree"])
    say(f"\nWrote {out}: {len(rules):,} rule{'s' * (len(rules) != 1)} for {outcome(rules)}")


def _is_far_behind(ours: "Scores", theirs: "Scores") -> bool:
    return ours.auc is not None and theirs.auc is not None and ours.auc < theirs.auc - _WIDE_AUC_GAP


def _choose(flag: str, name: str, choices: dict[str, Any]) -> Any:
    if name not in choices:
        raise InputError(f"{flag} must be {' or '.join(choices)}, not {name!r}")
    return choices[name]


def _directions(increasing: list[str], decreasing: list[str], names: list[str]) -> dict[str, int]:
    from nsdt.io.names import name_key, nearest

    spellings = {name_key(name): name for name in names} | {name: name for name in names}
    directions: dict[str, int] = {}
    for flag, direction, given in (
        ("--increasing", 1, increasing),
        ("--decreasing", -1, decreasing),
    ):
        for spelled in given:
            name = spellings.get(spelled, spellings.get(name_key(spelled)))
            if name is None:
                near = nearest(spelled, names)
                hint = f"did you mean {near!r}?" if near else "name a column that is a feature"
                raise InputError(f"there is no feature {spelled!r} (given to {flag}); {hint}")
            if directions.setdefault(name, direction) != direction:
                raise InputError(f"{name!r} is given to --increasing and --decreasing; choose one")
    return directions


def _print_columns(table: "TrainingTable") -> None:
    """A wide table's columns are cut short, starting with the plain numbers."""
    notable = sorted(table.taken, key=lambda c: (c.kind != "left out", c.kind == "number"))
    shown = {column.name for column in notable[:_MAX_COLUMNS_SHOWN]}
    rows = [[c.name, c.kind, c.detail] for c in table.taken if c.name in shown]
    say()
    print_table(["column", "taken as", ""], rows, align="lll")
    if rest := [column.kind for column in notable[_MAX_COLUMNS_SHOWN:]]:
        say("… and " + ", ".join(f"{rest.count(k):,} more: {k}" for k in dict.fromkeys(rest)))
    say("To overrule this, give --drop, --categorical, --numeric or --missing.")


def _print_result(
    rules: "RuleSet", scores: dict[str, "Scores"], test: Path | None, n_rarer: int
) -> None:
    n_rows = scores["plain tree"].n_rows
    say(f"\nScores on {n_rows:,} " + (f"rows of {test.name}:" if test else "held-out rows:"))
    print_scores(scores)
    if n_rarer < _FEW_ROWS:
        warn([f"the rarer class has {n_rarer} of these rows, so the scores are rough"])
    say()
    print_rules(rules, _N_RULES_SHOWN)
