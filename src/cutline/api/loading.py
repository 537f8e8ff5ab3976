"""From a call's data and specs to a source of rows: arrays, frames, files, tallies, streams or a cluster."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from cutline.api.tally import Tally
from cutline.data.containers import is_distributed
from cutline.data.first_run import refuse_top_score_alone
from cutline.data.frames import is_files
from cutline.data.loader import labelled_input, read_rows
from cutline.data.opening import Input
from cutline.data.resolving import at_prevalence, settings_for
from cutline.data.tally_contents import Origin
from cutline.evaluation.records import EvaluationRecord
from cutline.evaluation.settings import Settings
from cutline.files import Table
from cutline.formats.tally_file import is_tally_file
from cutline.messages import InputError, command, message
from cutline.present.outline import About
from cutline.request.goal import Goal
from cutline.request.parsing import refuse
from cutline.request.specs import AnalysisSpec, InputSpec
from cutline.request.values import several
from cutline.rules.rule import ScoreInputs
from cutline.sources.memory import InMemory
from cutline.streaming.dask_and_spark import engine_for

if TYPE_CHECKING:
    from cutline.api.calibrated import Calibrated, Choose
    from cutline.choosing.strategies import ChosenRule
    from cutline.streaming.streamed import Engine, Streamed

_HELD_BY_A_TALLY = {"cost_fp", "cost_fn", "hierarchy"}
"""The options of an InputSpec that still apply once the rows are summed."""


class Loaded(NamedTuple):
    source: "InMemory | Streamed"
    settings: Settings
    origin: Origin
    calibrated: "Calibrated | None" = None

    @property
    def inputs(self) -> ScoreInputs:
        """The score columns, as a policy chosen on them reads them."""
        origin, calibrated = self.origin, self.calibrated
        head = (self.source if calibrated is None else calibrated.raw).head
        scale = replace(head.scale, dtype="float64", logits=origin.logits, units=origin.units)
        positive = head.classes[0] if head.task == "binary" else None
        valid = scale.probability_range if self.settings.probabilities and not scale.logits else None
        inputs = ScoreInputs(
            origin.columns, origin.classes, scale, positive, None, valid, origin.layout.decision_column(positive)
        )
        if head.top_scores is not None:
            scale = replace(scale, hard=False)
            valid = None if scale.logits else scale.probability_range
            inputs = replace(inputs, classes=origin.columns, scale=scale, score_range=valid)
        if calibrated is None:
            return inputs
        return replace(inputs, score_range=calibrated.score_range, calibration=calibrated.map)

    def chosen(self, choose: "Choose", settings: Settings, goal: Goal) -> "ChosenRule":
        """What `choose` makes of these rows, allowing for any of them that fitted a calibration map."""
        if self.calibrated is None:
            return choose(self.source, goal)
        return self.calibrated.chosen(choose, self.source, settings, goal)

    def noted(self, evaluation: EvaluationRecord) -> EvaluationRecord:
        """An evaluation of these rows, with what is to be said of any calibration map."""
        return evaluation if self.calibrated is None else self.calibrated.noted(evaluation)

    @property
    def about(self) -> About:
        return About(self.inputs.score_name, command.get())


def tally_in(data: Any, spec: InputSpec) -> Tally | None:
    """The tally that stands in place of the rows, if one does: as the label, as the data, or in files."""
    label = spec.columns.label
    if isinstance(label, Tally):
        refuse(["data"] if data is not None else [], message("the tally holds the rows"))
        tally, spec = label, spec.with_columns(label=None)
    elif isinstance(data, Tally):
        tally = data
    elif is_files(data) and any(are_tallies := [is_tally_file(path) for path in several(data)]):
        if not all(are_tallies):
            raise InputError(
                message(
                    "tallies and tables cannot be read together. Turn the tables into tallies with `cutline tally`."
                )
            )
        first, *rest = map(Tally.load, several(data))
        tally = sum(rest, first)
    else:
        return None
    unused = [name for name in spec.given if name not in _HELD_BY_A_TALLY]
    refuse(unused, message("a tally holds no columns and its meaning is already set"))
    if spec.columns.cost_fp is not None and spec.columns.prices is None:
        raise InputError(message("a tally holds no columns, so {--cost-fp} and {--cost-fn} must be numbers."))
    return tally


def load_source(data: Any, spec: InputSpec, analysis: AnalysisSpec) -> Loaded:
    """The rows as a source, in memory where they fit and were not asked to stream, with the settings for them."""
    policy = None
    if analysis.calibration is not None:
        from cutline.api.calibrated import Calibrated, policy_with_map
        from cutline.data.for_calibration import calibrated_spec, map_for

        policy = policy_with_map(analysis.calibration)
    # A tally's classes are set, but it does not hold their order.
    is_ordered = any(metric.needs_class_order for metric in analysis.metric)
    if (tally := tally_in(data, spec.with_meaning(classes=None) if is_ordered else spec)) is not None:
        if not tally.rows:
            raise InputError(message("the tally has no rows."))
        source: InMemory | Streamed = InMemory(tally.contents.rows)
        origin = tally.contents.origin
    else:
        spec = spec if policy is None else calibrated_spec(policy, data, spec)
        source, origin = _read(labelled_input(data, spec, analysis.costs), spec)
    calibrated = None if policy is None else Calibrated.of(policy, map_for(policy, source.head, origin), source)
    source = source if calibrated is None else calibrated.source
    settings = settings_for(source.head, spec, analysis)
    if not isinstance(source, InMemory):
        source = source.at_prevalence(analysis.prevalence).exact_at_cut(settings.cut(source.head.scale))
    elif analysis.prevalence is not None:
        source = InMemory(at_prevalence(source.head, analysis.prevalence))
    return Loaded(source, settings, origin, calibrated)


def _read(data: Input, spec: InputSpec) -> "tuple[InMemory | Streamed, Origin]":
    if (engine := engine_of(data, spec)) is None:
        rows, schema = read_rows(data, spec, lasting=True)
        return InMemory(rows), Origin.of(schema, spec)
    from cutline.streaming.streamed import Streamed

    source = Streamed.of(engine, data.wanted, spec)
    refuse_top_score_alone(data.data, spec, source.reader.schema.survey)
    return source, Origin.of(source.reader.schema, spec)


def engine_of(source: Input, spec: InputSpec) -> "Engine | None":
    """What reads the data in parts; None where it is to be held in memory."""
    data = source.data
    if is_distributed(data):
        return engine_for(data)
    if not isinstance(data, Table):
        if spec.reading.stream:
            raise InputError(message("{--stream:on} reads files in chunks, and this data is already in memory."))
        return None
    fits = source.wanted.resolve(data.columns).fits(data)
    if fits and not spec.reading.stream:
        return None
    from cutline.streaming.file_engine import FileEngine
    from cutline.streaming.streamed import whole_rows_needed

    if not fits and (needs_rows := whole_rows_needed(spec)):
        raise InputError(
            message(
                "about {rows:,} rows will not fit in memory, and {option} cannot be streamed. Use a sample.",
                rows=data.estimated_rows(),
                option=needs_rows,
            )
        )
    return FileEngine(data, source.labels)
