"""A file for each kind of result, which says what is shown of it."""

from typing import Any

from cutline.calibrating.calibration_record import CalibrationRecord
from cutline.checking.check_record import CheckRecord, UnlabelledCheckRecord
from cutline.choosing.choice_record import ChoiceRecord
from cutline.comparing.comparison_record import ComparisonRecord
from cutline.drifting.drift_record import DriftRecord
from cutline.evaluation.mistakes import MistakesRecord
from cutline.evaluation.records import BinaryEvaluation, ClassEvaluation
from cutline.present.outline import About
from cutline.present.view import View
from cutline.present.views.calibration import CalibrationView
from cutline.present.views.check import CheckView, UnlabelledCheckView
from cutline.present.views.choice import ChoiceView
from cutline.present.views.comparison import ComparisonView
from cutline.present.views.drift import DriftView
from cutline.present.views.evaluation import BinaryView, ClassView
from cutline.present.views.mistakes import MistakesView

VIEWS: dict[type, type[View[Any]]] = {
    BinaryEvaluation: BinaryView,
    ClassEvaluation: ClassView,
    ChoiceRecord: ChoiceView,
    ComparisonRecord: ComparisonView,
    MistakesRecord: MistakesView,
    CheckRecord: CheckView,
    CalibrationRecord: CalibrationView,
    UnlabelledCheckRecord: UnlabelledCheckView,
    DriftRecord: DriftView,
}


def view_of(record: object, about: About) -> View[Any]:
    """The view that is registered for a record's type."""
    return VIEWS[type(record)](record, about)
