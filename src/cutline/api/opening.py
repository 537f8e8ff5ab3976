"""From a call's arguments to a source of rows: arrays, frames, files, tallies, streams or a cluster."""

from typing import Any, NamedTuple

from cutline.analysis.records import Settings
from cutline.analysis.source import InMemory
from cutline.api.counts import Tally, refuse_beside_tally
from cutline.api.keywords import command
from cutline.engines.clusters import engine_for
from cutline.engines.files import FileEngine
from cutline.engines.streamed import Streamed, whole_rows_needed
from cutline.errors import InputError, option
from cutline.inputs.column import is_distributed
from cutline.inputs.files import Table
from cutline.inputs.gathering import is_files
from cutline.inputs.loading import load, request_for
from cutline.inputs.memory import fits_in_memory
from cutline.inputs.options import Options
from cutline.inputs.settings import at_prevalence, general_settings, settings_for
from cutline.inputs.summary import Origin
from cutline.inputs.tally_file import is_tally_file
from cutline.inputs.values import several
from cutline.present.outline import About


class Opened(NamedTuple):
    source: InMemory | Streamed
    settings: Settings
    origin: Origin

    @property
    def about(self) -> About:
        return about(self.origin.columns, self.origin.classes, self.source.head.classes[0], logits=self.origin.logits)


def about(columns: tuple[str, ...], classes: tuple[Any, ...], positive: Any, *, logits: bool) -> About:
    if not columns or positive not in classes:
        return About(command=command.get())
    name = columns[classes.index(positive)]
    return About(f"softmax({name})" if logits and len(columns) > 1 else name, command.get())


def _tally_in(label: Any, data: Any) -> Tally | None:
    if isinstance(label, Tally) or isinstance(data, Tally):
        return label if isinstance(label, Tally) else data
    if not is_files(data) or not any(found := [is_tally_file(path) for path in several(data)]):
        return None
    if not all(found):
        raise InputError(
            "tallies and tables cannot be read together. Turn the tables into tallies with `cutline tally`."
        )
    first, *rest = map(Tally.load, several(data))
    return sum(rest, first)


def open_source(label: Any, score: Any, data: Any, options: Options) -> Opened:
    general = general_settings(options)
    if (tally := _tally_in(label, data)) is not None:
        refuse_beside_tally({**options, "label": None if label is tally else label, "score": score})
        if not tally.rows:
            raise InputError("the tally has no rows.")
        rows, origin = tally.summary.rows, tally.summary.origin
    else:
        request = request_for(label, score, data, options)
        data = request.open(data, options)
        too_large = isinstance(data, Table) and not fits_in_memory(data, len(request.resolve(data.columns).names))
        if too_large and (needs_rows := whole_rows_needed(request, options)):
            raise InputError(
                f"about {data.estimated_rows():,} rows will not fit in memory, and "
                f"{needs_rows} cannot be streamed. Use a sample."
            )
        if is_distributed(data) or too_large or (options.get("stream") and isinstance(data, Table)):
            streamed = Streamed(FileEngine(data) if isinstance(data, Table) else engine_for(data), request, options)
            settings = settings_for(streamed.head, general, options, options.get("threshold"))
            if settings.prevalence is not None:
                streamed.set_prevalence(settings.prevalence)
            if streamed.head.task == "binary":
                streamed.keep_exact(settings.threshold)
            return Opened(streamed, settings, Origin.of(streamed.plan))
        if options.get("stream"):
            raise InputError(f"{option('stream', True)} reads files in chunks, and this data is already in memory.")
        rows, plan = load(label, score, data, options)
        origin = Origin.of(plan)
    settings = settings_for(rows, general, options, options.get("threshold"))
    return Opened(InMemory(at_prevalence(rows, settings)), settings, origin)
