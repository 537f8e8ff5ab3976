"""A file for each kind of result, which says what is shown of it."""

from pkgutil import resolve_name
from typing import Any

from cutline.present.outline import About
from cutline.present.view import View

VIEWS = {
    "BinaryEvaluation": "cutline.present.views.evaluation:BinaryView",
    "ClassEvaluation": "cutline.present.views.evaluation:ClassView",
    "ChoiceRecord": "cutline.present.views.choice:ChoiceView",
    "BandChoice": "cutline.present.views.decisions:BandView",
    "AbstentionChoice": "cutline.present.views.decisions:AbstentionView",
    "GroupChoice": "cutline.present.views.decisions:GroupsView",
    "ComparisonRecord": "cutline.present.views.comparison:ComparisonView",
    "MistakesRecord": "cutline.present.views.mistakes:MistakesView",
    "CheckRecord": "cutline.present.views.check:CheckView",
    "CalibrationRecord": "cutline.present.views.calibration:CalibrationView",
    "UnlabelledCheckRecord": "cutline.present.views.check:UnlabelledCheckView",
    "DriftRecord": "cutline.present.views.drift:DriftView",
}
"""Where each type of record has its view. They go by name, so that showing one result imports no other's code."""


def view_of(record: object, about: About) -> View[Any]:
    """The view that is registered for a record's type."""
    view: type[View[Any]] = resolve_name(VIEWS[type(record).__name__])
    return view(record, about)
