"""The outline of any result."""

from collections.abc import Callable
from typing import Any

from cutline.checking.check_record import CheckRecord
from cutline.choosing.choice_record import ChoiceRecord
from cutline.comparing.comparison_record import ComparisonRecord
from cutline.evaluation.records import EvaluationRecord
from cutline.present.check_text import check_outline
from cutline.present.choice_text import choice_outline
from cutline.present.comparison_text import comparison_outline
from cutline.present.evaluation_text import evaluation_outline
from cutline.present.outline import About, Outline

_OUTLINES: dict[type, Callable[[Any, About], Outline]] = {
    EvaluationRecord: evaluation_outline,
    ChoiceRecord: choice_outline,
    ComparisonRecord: comparison_outline,
    CheckRecord: check_outline,
}


def outline_of(record: object, about: About) -> Outline:
    """What the terminal, Markdown and HTML show of a record, with options in the caller's own spelling."""
    return _OUTLINES[type(record)](record, about).in_voice(about.voice)
