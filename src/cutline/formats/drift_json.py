"""A look for drift as strict JSON."""

from cutline.drifting.drift_record import DriftRecord, RateShift, ScoreShift, Shift
from cutline.formats.result_json import FORMAT, Document, estimate_document
from cutline.messages import STORED, reworded


def drift_document(drift: DriftRecord) -> Document:
    watch = drift.watch

    def of_score(score: ScoreShift) -> Document:
        return {"psi": estimate_document(score.psi), "bands": [band._asdict() for band in score.bands(watch.scale)]}

    def of_shift(shift: Shift) -> Document:
        document = {"status": shift.status, "rows": shift.rows, "reference_rows": shift.reference_rows}
        parts = of_score(shift.leading_score) | {"flag_rate": shift.flag_rate and _rate(shift.flag_rate)}
        if watch.task == "multilabel":
            parts["scores"] = {score.label: {"status": score.status} | of_score(score) for score in shift.scores}
        if decisions := {rate.decision: _rate(rate) for rate in shift.rates if rate.decision is not None}:
            parts["decisions"] = decisions
        return document | parts

    return (
        {"format": FORMAT, "task": watch.task, "margin": watch.margin, "confidence": watch.confidence}
        | of_shift(drift.whole)
        | {
            "status": drift.status,
            "slices": {
                column: {
                    str(name): of_shift(shift) | {"like_for_like": shift.like_for_like} for name, shift in each.items()
                }
                for column, each in drift.slices.items()
            },
            "notes": reworded(list(drift.notes), STORED),
        }
    )


def _rate(rate: RateShift) -> Document:
    return {"reference": rate.reference, "new": rate.new, "ratio": estimate_document(rate.ratio), "status": rate.status}
