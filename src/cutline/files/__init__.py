"""Tables in files: CSV and its relatives, JSON, xlsx, Parquet, Arrow, NumPy and Delta Lake."""

from cutline.files.atomic import replacing
from cutline.files.column_names import match_columns
from cutline.files.dates import parse_dates
from cutline.files.number_spelling import parse_numbers
from cutline.files.table import Batch, Table, open_table
from cutline.files.writing import write_with_columns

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
