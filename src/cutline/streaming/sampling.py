"""Streamed rows brought into memory, for work that needs them together: all of them, or a random sample."""

import zlib
from dataclasses import replace
from functools import partial

import numpy as np

from cutline.counts.rows import Rows
from cutline.counts.sample import concatenated
from cutline.sources.source import WHOLE, Group
from cutline.streaming.streamed import Streamed

_MOST_SCORES = 1 << 22


def sampled_rows(source: Streamed, seed: int) -> tuple[Rows, bool]:
    """Rows that stand for all by their weights, and whether they are only a sample."""
    head = source.head
    share = min(1.0, _MOST_SCORES / len(head.classes) / source.overview.survey.rows)
    parts = source.total(partial(_some, share, seed))[WHOLE]
    sample = concatenated([part.sample for part in parts], [len(part) for part in parts])
    truth, scores = (np.concatenate([getattr(part, name) for part in parts]) for name in ("truth", "scores"))
    known = None
    if any(part.known is not None for part in parts):
        known = np.concatenate([np.ones_like(part.truth) if part.known is None else part.known for part in parts])
    sample = replace(sample, weighted=head.sample.weighted)
    if share < 1:
        sample = sample.scaled(np.full(len(truth), 1 / share))
    rows = replace(head, truth=truth, scores=np.asfortranarray(scores), known=known, sample=sample)
    return replace(rows, predicted=None, positions=None, groupings={}, label_gaps=()), share < 1


def _some(share: float, seed: int, group: Group, rows: Rows) -> list[Rows]:
    if group is not WHOLE:
        return []
    # Each batch draws its own numbers, so that a pattern in the rows' order cannot line up with them.
    random = np.random.default_rng([seed, zlib.crc32(rows.required_scores[:64].tobytes())])
    return [replace(rows, groupings={}).subset((random.random(len(rows)) < share).nonzero()[0])]
