"""What the loader did to the rows, and likely mix-ups in how they were given. These lead, as they explain the rest."""

from collections.abc import Iterator

import numpy as np

from cutline.counts.arrays import distinct
from cutline.counts.rows import Predictions, Rows
from cutline.evaluation.records import BinaryEvaluation, ClassEvaluation, EvaluationRecord, Finding
from cutline.messages import joined, listed, message, options, plural

# Each of these would blame the model for what the mix-up does.
_SYMPTOMS = {"weak-ranking", "reversed-scores", "weak-classes", "confused-pairs", "weak-decisions", "prediction-bias"}
_SYMPTOMS |= {"over-confident", "under-confident", "everything-flagged", "never-predicted", "micro-macro-gap"}
_MOST_CLASSES_TO_MATCH = 1000


def notes_of(rows: Predictions) -> tuple[str, ...]:
    """Facts about how the rows were read."""
    if rows.ignored is None:
        return rows.notes
    left_out, cells = rows.ignored
    of_rows = plural(
        "{count:,} row with an ignored label was left out.",
        "{count:,} rows with an ignored label were left out.",
        count=left_out,
    )
    of_cells = plural(
        "{count:,} unknown label cell was left out of its own label.",
        "{count:,} unknown label cells were left out, each of its own label alone.",
        count=cells,
    )
    return (*([of_rows] if left_out or not cells else []), *([of_cells] if cells else []), *rows.notes)


def led_by_mixups(findings: tuple[Finding, ...], evaluation: EvaluationRecord, rows: Rows) -> tuple[Finding, ...]:
    """The findings after any likely mix-up, and then without those that it would cause."""
    mixups = [Finding(*doubt) for doubt in rows.doubts]
    mixups += _top_score(evaluation) if isinstance(evaluation, BinaryEvaluation) else _swapped_classes(evaluation)
    return (*mixups, *(finding for finding in findings if not mixups or finding.code not in _SYMPTOMS))


def _top_score(evaluation: BinaryEvaluation) -> Iterator[Finding]:
    """The probability of the predicted class is never under a half, and says little of which class that is."""
    tally, auc = evaluation.tally, evaluation.auc
    if tally is None or auc is None or not evaluation.settings.probabilities or tally.scale.logits:
        return
    low, high = tally.scale.probabilities(np.array([tally.lowest_scores(np.array([0]))[0], tally.score(-1)])).tolist()
    many_negatives = evaluation.cells.rows[1] >= 10 and tally.negatives > 0.1 * tally.positives
    if 0.5 <= low < 0.7 and high > 0.9 and many_negatives and auc.value < 0.8:
        text = message(
            "No probability is under a half, even among the negatives, so this looks like the score of each row's "
            "predicted class. If so, every figure here is wrong: give it as {--top-score}, with {--predicted}."
        )
        yield Finding("top-score-suspected", text)


def _swapped_classes(evaluation: ClassEvaluation) -> Iterator[Finding]:
    """Another pairing of the decisions with the true classes, where that is shown to fit far better."""
    names, matrix = evaluation.classes.names, evaluation.matrix
    if matrix is None or len(names) > _MOST_CLASSES_TO_MATCH:
        return
    # With a row or so to a class, any errors at all can be matched away.
    if evaluation.cells.units[0] < 2 * len(names):
        return
    shares = np.zeros((len(names), len(names)))
    shares[matrix.truth, matrix.predicted] = matrix.weights / matrix.weights.sum()
    # Each class's rows count equally, so that a rare class that loses to a common one is no swap.
    supports = np.bincount(matrix.truth, shares[matrix.truth, matrix.predicted], len(names))
    recalls = np.zeros(shares.shape)
    recalls[matrix.truth, matrix.predicted] = shares[matrix.truth, matrix.predicted] / np.maximum(
        supports[matrix.truth], 1e-300
    )
    if np.count_nonzero(recalls.max(axis=1) > 2 * recalls.diagonal()) < 2:
        return
    from cutline.lazy_scipy import linear_sum_assignment

    # A class that is in no error stays where it is, which spares most of the matching among many.
    wrong, true, taken_for = matrix.truth != matrix.predicted, np.arange(len(names)), np.arange(len(names))
    erring = distinct(np.append(matrix.truth[wrong], matrix.predicted[wrong]))
    gains = recalls[np.ix_(erring, erring)] + 1e-9 * np.eye(len(erring))
    taken_for[erring] = erring[linear_sum_assignment(gains, maximize=True)[1]]
    moved = (true != taken_for) & (supports > 0)
    rows = float(evaluation.cells.units[0])
    now, then = (rows * shares[true[moved], decided[moved]].sum() for decided in (true, taken_for))
    chance = rows * supports[moved] @ shares.sum(axis=0)[taken_for[moved]]
    # The best of many pairings gains by luck alone, and more so with more classes.
    luck = np.sqrt(2 * (moved.sum() * np.log(len(names)) + 3) * max(chance, 0.5))
    fitting = recalls[true[moved], taken_for[moved]]
    if moved.sum() < 2 or then < 2 * now or then < chance + luck or fitting.mean() < 0.3 or fitting.min() <= 0:
        return
    order = [names[place] for place in taken_for.argsort()]
    pairs = [
        message('"{decided}" for "{true}"', decided=names[taken_for[place]], true=names[place]) for place in true[moved]
    ]
    fault = message(
        "The classes look mixed up: the model gives {pairs}. Matched that way, the accuracy would be {then:percent}, "
        "not "
        "{now:percent}.",
        pairs=listed(pairs, 4, quoted=False),
        then=shares[true, taken_for].sum(),
        now=shares.trace(),
    )
    if evaluation.scale.hard:
        renames = {names[taken_for[place]]: names[place] for place in true[true != taken_for]}
        advice = message(
            "If the decisions are named in another order, add {remedy}.", remedy=options(map_predicted=renames)
        )
    else:
        advice = message(
            "Check which column is which class. For unnamed columns, this order fits: {remedy}",
            remedy=options(classes=order),
        )
    yield Finding("classes-mixed-up", joined([fault, advice if len(names) <= 30 else ""]))
