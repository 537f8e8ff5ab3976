"""Dask and Spark as engines. The work runs on their workers, and only sums come back."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from cutline.counts.arrays import add, add_all, blocks
from cutline.data.containers import library_of
from cutline.data.gathering import Resolved
from cutline.data.roles import Columns
from cutline.messages import InputError, message

_CELLS_IN_A_BATCH = 8_000_000
_FAN_IN = 8


def engine_for(frame: Any) -> "DaskEngine | SparkEngine":
    if library_of(frame) == "dask":
        return DaskEngine(frame)
    return SparkEngine(frame.to_spark() if hasattr(type(frame), "to_spark") else frame)


class _Job:
    """An opaque callable, which neither engine looks inside."""

    def __init__(self, resolved: Resolved, work: Callable[[Columns], Any]) -> None:
        self._resolved, self._work = resolved, work
        self.names = resolved.names
        self.rows = max(4096, _CELLS_IN_A_BATCH // len(resolved.names))

    def __call__(self, frames: Iterable[tuple[int, Any]], partition: int) -> Any:
        """The sum over one partition's frames, each with the number of its first row. Bad input is a result too, so
        that the engine does not retry it or wrap it in an error of its own."""
        total = None
        try:
            for offset, frame in frames:
                total = add(total, self._work(self._resolved.from_frame(frame, partial(_locate, partition, offset))))
        except InputError as error:
            return error
        return total


def _locate(partition: int, offset: int, row: int) -> str:
    return message("row {row} of partition {partition}", row=offset + row, partition=partition)


def _combined(*parts: Any) -> Any:
    return next((part for part in parts if isinstance(part, InputError)), None) or add_all([None, *parts])


def _result(total: Any) -> Any:
    if isinstance(total, InputError):
        raise InputError(*total.args)
    return total


def _on_dask_partition(job: _Job, frame: Any, partition: int) -> Any:
    return job(((part.start, frame.iloc[part]) for part in blocks(len(frame), job.rows) if len(frame)), partition)


class DaskEngine:
    def __init__(self, frame: Any) -> None:
        self._frame, self._frame_names = frame, {str(name): name for name in frame.columns}
        self.columns = list(self._frame_names)

    def total(self, resolved: Resolved, work: Callable[[Columns], Any], description: str) -> Any:
        from dask import delayed

        job = delayed(_Job(resolved, work), traverse=False)
        partitions = self._frame[[self._frame_names[name] for name in resolved.names]].to_delayed()
        sums = [delayed(_on_dask_partition)(job, frame, index) for index, frame in enumerate(partitions)]
        while len(sums) > 1:
            sums = [delayed(_combined)(*sums[part]) for part in blocks(len(sums), _FAN_IN)]
        return _result(sums[0].compute())


def _as_batch(partition: int, total: Any) -> Any:
    import pyarrow

    # These bytes pass only between this job's own workers and its driver.
    return pyarrow.record_batch({"partition": [partition], "total": [pickle.dumps(total)]})


def _on_spark_partition(job: _Job, batches: Iterator[Any]) -> Iterator[Any]:
    import pyarrow
    from pyspark import TaskContext

    def tables() -> Iterator[tuple[int, Any]]:
        # Spark's batches are small, and each one here costs as much as the edges are long.
        offset, rows, waiting = 0, 0, []
        for batch in batches:
            waiting.append(batch)
            if (rows := rows + batch.num_rows) >= job.rows or sum(
                part.nbytes for part in waiting
            ) > 8 * _CELLS_IN_A_BATCH:
                yield offset, pyarrow.Table.from_batches(waiting).rename_columns(job.names)
                offset, rows, waiting = offset + rows, 0, []
        if rows:
            yield offset, pyarrow.Table.from_batches(waiting).rename_columns(job.names)

    partition = TaskContext.get().partitionId()
    yield _as_batch(partition, job(tables(), partition))


def _sum_of(totals: Iterable[bytes]) -> Any:
    total = None
    for pickled in totals:
        total = _combined(total, pickle.loads(pickled))
    return total


def _add_on_spark(batches: Iterator[Any]) -> Iterator[Any]:
    if (first := next(batches, None)) is not None:
        totals = (total for batch in chain([first], batches) for total in batch["total"].to_pylist())
        yield _as_batch(first["partition"][0].as_py(), _sum_of(totals))


class SparkEngine:
    _SCHEMA = "partition long, total binary"

    def __init__(self, frame: Any) -> None:
        self._frame, self.columns = frame, list(frame.columns)

    def total(self, resolved: Resolved, work: Callable[[Columns], Any], description: str) -> Any:
        frame = self._frame.select(*("`" + name.replace("`", "``") + "`" for name in resolved.names))
        # mapInArrow cannot itself quote a name that holds a dot.
        frame = frame.toDF(*(f"c{place}" for place in range(len(resolved.names))))
        sums = frame.mapInArrow(partial(_on_spark_partition, _Job(resolved, work)), self._SCHEMA)
        # A Connect frame cannot tell how many partitions it has, so a few workers always add up for the driver.
        sums = sums.repartition(_FAN_IN, "partition").sortWithinPartitions("partition")
        sums = sums.mapInArrow(_add_on_spark, self._SCHEMA)
        return _result(_sum_of(row.total for row in sorted(sums.collect(), key=lambda row: row.partition)))
