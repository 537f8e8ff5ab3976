"""The key-value metadata that a copy of a Parquet file takes over."""

from __future__ import annotations

import base64
import io
import json
from collections.abc import Mapping
from contextlib import suppress

from cutline.files.lazy_polars import pl

# Readers trust these over the file's own columns, so an old one would hide the added columns.
_ARROW_SCHEMA = "ARROW:schema"
_SPARK_SCHEMA = "org.apache.spark.sql.parquet.row.metadata"
_SCHEMAS = (_ARROW_SCHEMA, "parquet.avro.schema", "avro.schema", _SPARK_SCHEMA)
_SPARK_TYPES = {"String": "string", "Boolean": "boolean", "Int8": "byte", "Int64": "long", "Float64": "double"}


def kept_metadata(path: str, schema: Mapping[str, pl.DataType]) -> dict[str, str]:
    """The metadata of the file at `path`, fit for a copy that has this schema."""
    with open(path, "rb") as stream:
        stored = pl.read_parquet_metadata(stream)
    original = pl.scan_parquet(path, glob=False, hive_partitioning=False).collect_schema()
    kept = {key: value for key, value in stored.items() if key not in _SCHEMAS}
    if _SPARK_SCHEMA in stored and all(schema.get(name) == dtype for name, dtype in original.items()):
        # Only this entry tells Spark that a record is a vector, so it is extended where it can be.
        with suppress(ValueError, LookupError, TypeError):
            spark = json.loads(stored[_SPARK_SCHEMA])
            spark["fields"] += [
                {"name": name, "type": _SPARK_TYPES[str(dtype)], "nullable": True, "metadata": {}}
                for name, dtype in schema.items()
                if name not in original
            ]
            kept[_SPARK_SCHEMA] = json.dumps(spark)
    return kept | _arrow_entry(schema, kept) if kept else {}


def _arrow_entry(schema: Mapping[str, pl.DataType], metadata: dict[str, str]) -> dict[str, str]:
    """The Arrow schema that Polars would store, with the metadata inside it: pyarrow and pandas look only there."""
    import nanoarrow

    empty = io.BytesIO()
    pl.DataFrame(schema=schema).write_parquet(empty)
    empty.seek(0)
    stored = base64.b64decode(pl.read_parquet_metadata(empty)[_ARROW_SCHEMA])
    try:
        with nanoarrow.ArrayStream.from_readable(stored) as stream:
            arrow = nanoarrow.Schema(nanoarrow.c_schema(stream.schema).modify(metadata=metadata))
        return {_ARROW_SCHEMA: base64.b64encode(arrow.serialize()).decode()}
    except RuntimeError:
        return {}  # Arrow has no 128-bit integers, so pyarrow could not read the copy anyway.
