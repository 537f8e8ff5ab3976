"""The reference that a policy keeps for `drift`, as JSON."""

import json
import zlib
from functools import cache
from typing import Annotated, Any

import numpy as np

from cutline.counts.arrays import Array
from cutline.drifting.profile import Histogram, Profile, Rates, Reference
from cutline.formats.validation import layout, validated
from cutline.messages import InputError, message
from cutline.rules.rule import PolicyRule, ScoreInputs

_MOST_EDGES = 100


def _rounded(values: Any) -> list[float]:
    return [float(f"{value:.8g}") for value in values]


def _checksum(rule: PolicyRule, inputs: ScoreInputs) -> int:
    """Tells an edited rule. It is blind to what a JSON tool may change: the keys' order, or 1.0 to 1."""
    plain = json.loads(json.dumps(rule.stored(inputs), default=str), parse_int=float)
    return zlib.crc32(json.dumps(plain, sort_keys=True).encode())


def reference_document(reference: Reference, rule: PolicyRule, inputs: ScoreInputs) -> dict[str, Any]:
    """What `PolicyRecord.reference` holds. Effective rows are left out where they are the rows themselves."""
    profile = reference.profile

    def shares_of(shares: Array, rows: Any) -> dict[str, Any]:
        effective = {} if np.allclose(rows, profile.rows, rtol=1e-9, atol=0) else {"effective_rows": _rounded(rows)}
        return {"shares": _rounded(shares)} | effective

    assert profile.rates is not None
    return {
        "rows": profile.rows,
        "scores": [
            {"edges": edges.tolist()} | shares_of(histogram.shares, [histogram.rows, histogram.fewest_rows])
            for edges, histogram in zip(reference.edges, profile.histograms, strict=True)
        ],
        "decisions": shares_of(*profile.rates) | {"rule_checksum": _checksum(rule, inputs)},
    }


@cache
def _layout() -> Any:
    from msgspec import Meta

    shares = list[Annotated[float, Meta(ge=0, le=1)]]
    rows = {"effective_rows": list[Annotated[float, Meta(ge=0.5, le=1e30)]]}
    edges = Annotated[list[float], Meta(min_length=1, max_length=_MOST_EDGES)]
    score = layout("score", {"edges": edges, "shares": shares}, rows)
    keys = {
        "rows": Annotated[int, Meta(ge=1, le=2**62)],
        "scores": list[score],  # type: ignore[valid-type]
        "decisions": layout("decisions", {"shares": shares, "rule_checksum": int}, rows),
    }
    return layout("policy", {"reference": layout("reference", keys, {})}, {})


def reference_from(document: dict[str, Any], rule: PolicyRule, inputs: ScoreInputs) -> Reference:
    """The reference in a document. It has no rates where the rule has been edited since they were counted."""
    stored = validated({"reference": document}, _layout()).reference
    labels = len(inputs.classes) if rule.task == "multilabel" else 1
    if len(stored.scores) != labels:
        raise InputError(message('"reference.scores" needs {count} entries.', count=labels))
    edges, histograms = [], []
    for score in stored.scores:
        cuts, shares, rows = np.array(score.edges), np.array(score.shares), score.effective_rows or [stored.rows] * 2
        rising = np.isfinite(cuts).all() and (cuts[1:] > cuts[:-1]).all()
        if not rising or len(shares) != len(cuts) + 1 or abs(shares.sum() - 1) > 1e-4 or len(rows) != 2:
            raise InputError(message('"reference.scores" needs rising edges, and shares between them that sum to 1.'))
        edges.append(cuts)
        histograms.append(Histogram(shares, *rows))
    rates, decided = None, stored.decisions
    if decided.rule_checksum == _checksum(rule, inputs):
        rates = Rates(np.array(decided.shares), np.array(decided.effective_rows or [stored.rows] * len(decided.shares)))
        if len(rates.shares) not in (labels, len(rule.outcomes(inputs))) or len(rates.rows) != len(rates.shares):
            raise InputError(message('"reference.decisions" needs a share for each decision.'))
    return Reference(tuple(edges), Profile(stored.rows, tuple(histograms), rates))
