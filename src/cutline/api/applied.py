"""What `apply` did: how many rows it wrote, and how it decided them."""

from typing import Self

import numpy as np

from cutline.choosing.policy_record import PolicyRecord
from cutline.counts.arrays import Array
from cutline.drifting.drift_record import outcome_name
from cutline.formats.reference_json import reference_from
from cutline.messages import joined, listed, message
from cutline.present.figures import share_text

_MOST_SHOWN = 3


class Applied(int):
    """The number of rows. Its `summary` gives the share that was flagged beside the expected one."""

    summary: str

    def __new__(cls, rows: int, summary: str = "") -> Self:
        self = super().__new__(cls, rows)
        self.summary = summary
        return self


class DecisionShares:
    """Counts a policy's decisions, batch by batch."""

    def __init__(self, policy: PolicyRecord) -> None:
        self._policy, self._rows, self._counts = policy, 0, np.zeros(1)
        self._names: list[str] = []
        self._unseen: set[str] = set()

    def add(self, decided: Array, unseen_groups: set[str]) -> None:
        self._unseen |= unseen_groups
        rule, inputs = self._policy.rule, self._policy.inputs
        if decided.dtype == bool:
            self._names = list(map(str, inputs.classes)) if decided.ndim == 2 else []
            counts = np.count_nonzero(decided, axis=0 if decided.ndim == 2 else None)
        else:
            self._names = list(map(outcome_name, rule.outcomes(inputs)))
            counts = np.bincount(decided, minlength=len(self._names))
        self._rows, self._counts = self._rows + len(decided), self._counts + counts

    def summary(self) -> str:
        """A sentence or two; nothing where no row was decided."""
        unseen = message(
            "The policy has not met the groups {names}, so they took the common threshold.",
            names=listed(sorted(self._unseen), 12),
        )
        return joined([self._shares(), unseen if self._unseen else ""])

    def _shares(self) -> str:
        if not self._rows:
            return ""
        policy, shares = self._policy, self._counts / self._rows
        rates = reference_from(policy.reference, policy.rule, policy.inputs).profile.rates if policy.reference else None
        expected = rates.shares if rates and len(rates.shares) == len(shares) else None

        def share_at(place: int) -> str:
            share = share_text(shares[place])
            if expected is None:
                return share
            return message("{share} (expected {expected})", share=share, expected=share_text(expected[place]))

        if not self._names:
            return message("Share flagged: {share}.", share=share_at(0))
        places = np.argsort(-np.abs(shares - (0 if expected is None else expected)), kind="stable")[:_MOST_SHOWN]
        each = joined((joined([f'"{self._names[place]}"', share_at(place)]) for place in places.tolist()), ", ")
        if len(places) == len(shares):
            return message("Share of each decision: {shares}.", shares=each)
        if expected is None:
            return message("The most common decisions: {shares}.", shares=each)
        return message("The decisions furthest from their expected share: {shares}.", shares=each)
