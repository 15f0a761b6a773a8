"""What the analyst's commands print. They import this late, as it loads pandas."""

import math
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.cli.printing import print_lines, print_table, say, warn
from nsdt.errors import count_of
from nsdt.explain.drift import LARGE, MODERATE
from nsdt.explain.effects import outcome, score_decimals, score_word
from nsdt.explain.reasons import explain_row
from nsdt.explain.scores import (
    MAX_MATRIX_CLASSES,
    RANKING_TITLES,
    class_counts,
    class_summaries,
    fold_spreads,
    gains_table,
    score_table,
    score_text,
    score_titles,
    value_text,
)
from nsdt.files.kinds import FileColumn
from nsdt.files.targets import label_counts_text
from nsdt.rules.printing import amount_text
from nsdt.rules.text import quoted
from nsdt.ruleset import RuleSet
from nsdt.table.rows import Rows
from nsdt.workflow.fitting import Outcome, Prepared
from nsdt.workflow.predictions import Written
from nsdt.workflow.scoring import FileDrift, weighted_by

_N_RULES_SHOWN = 3
_N_LABELS_SHOWN = 5
_MAX_COLUMNS_SHOWN = 60
_BY_GROUP = {  # the scores of each group; more would not fit a line
    "binary": ("positive_rate", "mean_probability", "predicted_positive", "auc", "ks", "gini"),
    "multiclass": ("accuracy", "balanced_accuracy", "auc", "log_loss"),
    "regression": ("mean_target", "mean_prediction", "deviance_explained", "r2", "gini", "mae"),
}


def print_target(prepared: Prepared, file: Path, *, with_hints: bool) -> None:
    rows, target = prepared.rows, prepared.rows.target
    y, mean = rows.y, np.average(rows.y, weights=rows.score_weight)
    start, weights = f"{file.name}: {len(y):,} rows", weighted_by(target)
    match rows.objective.task:
        case "binary":
            first, second = target.labels
            say(f"{start}, {y.sum():,} ({mean:.1%}{weights}) with {target.name} = {second}")
            say("Task: binary classification.")
            if with_hints and mean > 0.5:
                say(f"To have the rules speak of the rarer label, give --positive {first!r}")
        case "multiclass":
            say(f"{start}, with {target.name} = {label_counts_text(prepared.table.y)}")
            say(f"Task: multiclass classification, of {len(target.labels)} classes.")
        case "regression":
            low, high, average = map(amount_text, (y.min(), y.max(), mean))
            name = target.name + (f" per {target.exposure}" if target.exposure else "")
            say(f"{start}, with {name} from {low} to {high} and a mean of {average}{weights}")
            say(f"Task: regression, with the loss {rows.objective.name}.")
            if with_hints and rows.objective.link_name == "identity" and y.min() >= 0:
                say("For rules that multiply, give --loss poisson (counts) or gamma (sizes).")


def print_columns(columns: list[FileColumn]) -> None:
    """A wide table's list is cut short, starting with the plain numbers."""
    notable = sorted(columns, key=lambda c: (c.kind != "left out", c.kind == "number"))
    shown = {column.name for column in notable[:_MAX_COLUMNS_SHOWN]}
    rows = [[c.name, c.kind, c.detail] for c in columns if c.name in shown]
    say()
    print_table(["column", "taken as", ""], rows, align="lll")
    if rest := [column.kind for column in notable[_MAX_COLUMNS_SHOWN:]]:
        say("… and " + ", ".join(f"{rest.count(k):,} more: {k}" for k in dict.fromkeys(rest)))
    say("To overrule this, give --drop, --categorical, --numeric or --missing.")


def print_fit(result: Outcome) -> None:
    objective = result.rules.objective
    say(f"\n{result.rules.notes['evaluation']}")
    rows = [
        [title, *(score_text(scores, key) for scores in result.scores.values())]
        for key, title in score_titles(objective, with_means=True).items()
    ]
    print_table(["", *result.scores], rows, align="l" + "r" * len(result.scores))
    if folds := result.fold_scores:
        say(f"\nScores in {len(folds)}-fold cross-validation, with a model fitted for each fold:")
        rows = [[title, *texts] for title, texts in fold_spreads(objective, folds).items()]
        print_table(["", "mean", "standard deviation", "lowest", "highest"], rows, align="lrrrr")
    say()
    print_lines(result.rules.describe(_N_RULES_SHOWN))


def size_text(rules: RuleSet) -> str:
    return f"{count_of(len(rules), 'rule')} for {outcome(rules)}"


def print_update(
    old: RuleSet, result: Outcome, file: Path, out: Path, *, keep_weights: bool
) -> None:
    warn(result.warnings)
    rules = result.rules
    conditions = count_of(sum(len(rule.conditions) for rule in rules), "condition")
    say(f"Wrote {out}: {size_text(rules)}, with {conditions}. The rules have new numbers.")
    if keep_weights:
        say("The weights are as written.")
    else:
        say(f"Its weights have seen every row of {file.name}, so evaluate it on other rows.")
    if old.refitting.has_teacher and not keep_weights:
        say(
            "The old model was fitted with a teacher. A plain refit goes back to the labels, "
            f"so the new weights follow {old.target!r} itself, and may score differently."
        )
    say(
        f"Coverage and rates now describe {file.name}{weighted_by(rules.response)}, and "
        "`nsdt drift` compares with it."
    )


def print_written(rules: RuleSet, written: Written, out: Path) -> None:
    counts, n_rows = written.label_counts, written.n_rows
    match rules.objective.task:
        case "binary":
            summary = f"{counts[rules.labels[1]] / n_rows:.1%} predicted {outcome(rules)}"
        case "multiclass":
            commonest = counts.most_common(_N_LABELS_SHOWN)
            shares = [f"{quoted(str(label))} in {n / n_rows:.1%}" for label, n in commonest]
            more = ", …" if len(counts) > len(commonest) else ""
            summary = f"with {outcome(rules)} predicted as {', '.join(shares)}{more}"
        case "regression":
            mean = amount_text(written.total / n_rows)
            summary = f"predicting {outcome(rules)}, with a mean of {mean}"
    say(f"Wrote {out}: {n_rows:,} rows, {summary}")
    if rules.exposure is not None:
        say(f"`prediction` is a rate. Multiply it by {rules.exposure!r} for a row's own total.")
    if written.n_unseen:
        say(f"In {count_of(written.n_unseen, 'row')}, `unseen` names columns with a new value.")


def print_evaluation(
    rules: RuleSet,
    rows: Rows,
    file: Path,
    threshold: float,
    by: pd.Series | None,
    *,
    with_gains: bool,
) -> None:
    predictions = rules.predictions(rows.frame)
    scores = score_table(rules.objective, rows, predictions, by, threshold)
    bands = gains_table(rules, rows, predictions) if with_gains else None

    is_binary = rules.objective.task == "binary"
    share = f"{scores['positive_rate'].iloc[0]:.1%} with" if is_binary else "scored on"
    say(f"{file.name}: {len(rows):,} rows, {share} {outcome(rules)}{weighted_by(rows.target)}")
    say()
    first, *others = score_titles(rules.objective, with_means=True).items()
    titles = dict([first, *RANKING_TITLES.items(), *others])
    overall = [[titles[k], value_text(scores[k].iloc[0], k)] for k in titles if k in scores]
    print_table(["", "score"], overall, align="lr")
    if rules.labels:
        say(f"\nRows at threshold {threshold:g}:" if is_binary else "\nRows by class:")
        _print_classes(rules.labels, class_counts(rows, predictions, threshold))
    if bands is not None:
        _print_gains(rules, bands)
    if by is not None:
        titles |= {"positive_rate": "actual rate", "predicted_positive": f"above {threshold:g}"}
        keys = [key for key in _BY_GROUP[rules.objective.task] if key in titles]
        groups = [
            [str(name), f"{row['n_rows']:,.0f}", *(value_text(row[key], key) for key in keys)]
            for name, row in scores.iloc[1:].iterrows()
        ]
        say()
        print_table(
            [str(by.name), "rows", *map(titles.__getitem__, keys)],
            groups,
            align="lr" + "r" * len(keys),
        )


def _print_gains(rules: RuleSet, bands: pd.DataFrame) -> None:
    amount = "{:.1%}".format if rules.labels else amount_text
    total = "positives" if rules.labels else "total"
    columns = {
        "n_rows": ("rows", "{:,}".format),
        "lowest_prediction": ("from", amount),
        "mean_prediction": ("predicted", amount),
        "mean_actual": ("actual", amount),
        "lift": ("lift", "{:.2f}".format),
        "cumulative_rows": (
            f"{'rows' if rules.exposure is None else 'exposure'} so far",
            "{:.0%}".format,
        ),
        "cumulative_actual": (f"{total} so far", "{:.1%}".format),
    }
    # An amount that may be negative has no lift and no share.
    texts = {
        title: bands[k].map(text) for k, (title, text) in columns.items() if not bands[k].hasnans
    }
    say("\nGains, from the highest predictions down:")
    print_table(
        ["band", *texts],
        zip(bands.index.map(str), *texts.values(), strict=True),
        align="r" * (1 + len(texts)),
    )


def _print_classes(labels: tuple[Any, ...], counts: NDArray[Any]) -> None:
    if len(labels) <= MAX_MATRIX_CLASSES:
        prefix, corner = ("predicted ", "") if len(labels) == 2 else ("", "predicted")
        pairs = zip(labels, counts, strict=True)
        print_table(
            [corner, *(f"{prefix}{label}" for label in labels)],
            [[f"actually {label}", *(_count_text(n) for n in row)] for label, row in pairs],
            align="l" + "r" * len(labels),
        )
        return
    rows = []
    for label, n_rows, recall, precision, mistaken_for in class_summaries(labels, counts):
        shares = ["undefined" if s is None else f"{s:.3f}" for s in (recall, precision)]
        rows.append([label, _count_text(n_rows), *shares, mistaken_for or ""])
    print_table(["class", "rows", "recall", "precision", "most mistaken for"], rows, align="lrrrl")


def _count_text(count: float) -> str:
    """Weighted counts need not be whole."""
    return f"{count:,.0f}" if count % 1 == 0 else amount_text(count)


def print_drift(found: FileDrift, file: Path) -> None:
    weights = f", weighted by {found.weight!r}" if found.weight else ""
    say(
        f"{file.name}: the population stability index (PSI) of {found.n_rows:,} rows{weights}. "
        f"A shift is moderate from {MODERATE} and large from {LARGE}."
    )
    say()
    notes = {"score": "", "used": "", "unused": " (in no rule)"}
    rows = [
        [name + notes[role], f"{psi:.3f}", verdict, change if "shift" in verdict else ""]
        for name, role, psi, verdict, change in found.table.itertuples(index=False)
    ]
    print_table(["", "PSI", "", "main change"], rows, align="lrll")


def print_explanation(rules: RuleSet, cells: pd.DataFrame, row: int, top: int) -> None:
    explained = explain_row(rules, cells)
    start = f"Row {row:,}: {explained.outcome}"
    if not rules.labels:
        say(f"{start} is predicted to be {amount_text(explained.prediction, 5)}")
    elif not explained.classes:
        say(f"{start} has probability {explained.prediction:.4f}")
    else:
        rivals = (f"{label} {p:.4f}" for label, _, p in explained.classes[1 : _N_LABELS_SHOWN - 1])
        say(f"{start} has probability {explained.prediction:.4f}; next come {', '.join(rivals)}")
        say("Below is the score of that class. The probabilities are the softmax of all scores.")

    say("\nBy feature, against the training average:")
    terms = [(explained.average, [["training average", ""]])]
    terms += [(effect, [[name, value]]) for name, value, effect in explained.reasons]
    _print_sum(rules, ["feature", "value"], terms, top, align="ll")

    say("\nBy rule, which adds its weight times the truth of each condition:")
    terms = [(explained.intercept, [["intercept", "", ""]])]
    for step in explained.steps:
        lines = [[f"  {c.reading}", c.value, f"{c.truth:.3f}"] for c in step.checks]
        title = f"rule {step.number}, weight {step.weight:+.{score_decimals(rules, 3)}f}"
        terms.append((step.contribution, [[title, "", ""], *lines]))
    _print_sum(rules, ["rule and conditions", "value", "truth"], terms, top, align="llr")


def _print_sum(
    rules: RuleSet,
    header: list[str],
    terms: list[tuple[float, list[list[str]]]],
    top: int,
    align: str,
) -> None:
    """Print the first term, `top` more, and the sum of the rest, each beside its lines.

    The running total is rounded, so that the printed terms add up.
    """
    blanks = [""] * (len(header) - 1)
    if rest := terms[1 + top :]:
        others = (sum(term for term, _ in rest), [[f"{len(rest):,} more", *blanks]])
        terms = [*terms[: 1 + top], others]
    decimals = score_decimals(rules, 4)
    titles = [score_word(rules), *(["factor"] if rules.objective.link_name == "log" else [])]

    def numbers(rounded: float, exact: float) -> list[str]:
        factor = f"×{amount_text(math.exp(min(exact, 700)))}"
        return [f"{rounded:+z.{decimals}f}", factor][: len(titles)]

    exact = list(accumulate((float(term) for term, _ in terms), initial=0.0))
    totals = [round(total, decimals) for total in exact]
    rows = []
    for (before, after), (term, (first, *lines)) in zip(pairwise(totals), terms, strict=True):
        rows.append([*numbers(after - before, term), *first])
        rows += [[""] * len(titles) + line for line in lines]
    rows.append([*numbers(totals[-1], exact[-1]), "total", *blanks])
    print_table([*titles, *header], rows, align="r" * len(titles) + align)
