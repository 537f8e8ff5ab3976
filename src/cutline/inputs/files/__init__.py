"""Tables in files: CSV and its relatives, Parquet, JSON Lines and xlsx."""

from cutline.inputs.files.atomic import replacing
from cutline.inputs.files.columns import match_columns
from cutline.inputs.files.dates import parse_dates
from cutline.inputs.files.numbers import parse_numbers
from cutline.inputs.files.table import Batch, Table, open_table
from cutline.inputs.files.writing import write_with_columns

__all__ = [
    "Batch",
    "Table",
    "match_columns",
    "open_table",
    "parse_dates",
    "parse_numbers",
    "replacing",
    "write_with_columns",
]
