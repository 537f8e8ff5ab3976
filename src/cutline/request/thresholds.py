"""Thresholds as users give them: one for all, or each for a model, a label or a branch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cutline.messages import InputError, listed, message, split_at_last, suggestion
from cutline.request.values import number, several
from cutline.rules.tree import Node
from cutline.rules.tree_reading import check_branches


@dataclass(frozen=True)
class Thresholds:
    common: float | None = None
    named: dict[str, float] = field(default_factory=dict)
    in_order: tuple[float, ...] = ()

    @staticmethod
    def of(name: str, given: Any) -> "Thresholds":
        """From a number, a dict, a list of numbers, or texts such as `0.3` and `spam=0.7`."""
        if isinstance(given, Mapping):
            return Thresholds(named={str(key): number(name, value) for key, value in given.items()})
        items = given.tolist() if getattr(given, "ndim", 0) else several(given)
        splits = [split_at_last(item, "=") if isinstance(item, str) else None for item in items]
        pairs = [split for split in splits if split]
        bare = [number(name, item) for item, split in zip(items, splits, strict=True) if not split]
        if len(bare) > 1 and not any(isinstance(item, str) for item in items):
            return Thresholds(in_order=tuple(bare))
        named = {key.strip(): number(name, value) for key, value in pairs}
        if len(bare) > 1 or len(named) < len(pairs):
            raise InputError(message("{--threshold} is given twice for the same thing. Name each: NAME=T."))
        return Thresholds(bare[0] if bare else None, named)

    @property
    def are_separate(self) -> bool:
        """Whether any is for one thing alone."""
        return bool(self.named or self.in_order)

    def for_each(self, names: Sequence[str], kind: str, default: float | None) -> dict[str, float | None]:
        """A threshold for each name. `kind` is what the names are of."""
        if self.in_order:
            if len(self.in_order) != len(names):
                raise InputError(
                    message(
                        "{--threshold} lists {count} values, and needs one for each {kind}: {needed} in all.",
                        count=len(self.in_order),
                        kind=kind,
                        needed=len(names),
                    )
                )
            return dict(zip(names, self.in_order, strict=True))
        for name in self.named.keys() - set(names):
            raise InputError(
                message(
                    '{--threshold} names "{name}", which is no {kind}: {names}.{hint}',
                    name=name,
                    kind=kind,
                    names=listed(names, 8),
                    hint=suggestion(name, names),
                )
            )
        return {name: self.named.get(name, default) for name in names}

    def for_branches(self, tree: Node) -> dict[str, float | None]:
        """A threshold for at most one branch of each two-way split. The common one goes to each first branch."""
        branches = [name for pair in tree.branch_pairs for name in pair]
        each = self.for_each(branches, message("branch of a two-way split"), None)
        thresholds: dict[str, float | None] = {name: value for name, value in each.items() if value is not None}
        check_branches(tree, thresholds)
        for first, second in tree.branch_pairs:
            if self.common is not None and second not in thresholds:
                thresholds.setdefault(first, self.common)
        return thresholds
