from datetime import date, datetime
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from cutline.files import match_columns, parse_dates, parse_numbers
from cutline.messages import InputError


def locate(row):
    return f"line {row + 2}"


@pytest.mark.parametrize(
    ("name", "columns", "expected"),
    [
        ("y", ["Y", "y"], {"y": "y"}),
        ("label", ["p", " Label "], {" Label ": " Label "}),
        ("p*", ["p1", "p*"], {"p*": "p*"}),
        ("p_*", ["p_B", "y", "P_a"], {"p_B": "B", "P_a": "a"}),
        ("p[*]", ["p[1]", "p1"], {"p[1]": "1"}),
        ("*", ["", "a"], {"a": "a"}),
    ],
)
def test_match_columns(name, columns, expected):
    assert list(match_columns(name, columns).items()) == list(expected.items())


@pytest.mark.parametrize(
    ("name", "message"),
    [("lable", 'Did you mean "label"'), ("q*", "The columns are"), ("ab", "2 columns"), ("p*", 'named "p1"')],
)
def test_unmatched_and_repeated_columns(name, message):
    with pytest.raises(InputError, match=message):
        match_columns(name, ["label", "Ab", "aB", "p1", "p1"])


@pytest.mark.parametrize(
    ("cells", "decimal_comma", "expected"),
    [
        ([" 1 ", "", "N/A", "+2"], False, [1, None, None, 2]),
        (["1.234", "1e-3", "-inf"], False, [1.234, 0.001, float("-inf")]),
        (["1,234"], True, [1.234]),
        (["1,234", "0,5"], False, [1.234, 0.5]),
        (["1,234", "0.5"], True, [1234.0, 0.5]),
        (["1.234", "1.000,5"], True, [1234.0, 1000.5]),
        (["1,234,567", "1,234"], False, [1234567, 1234]),
        (["1\u202f234,5", "−2"], False, [1234.5, -2.0]),
        (["1.1%", "57 %", "NA"], False, [0.011, 0.57, None]),
        (["$1,200.50", "-$3"], False, [1200.5, -3.0]),
        (["9" * 20], False, [1e20]),
    ],
)
def test_numbers(cells, decimal_comma, expected):
    numbers = parse_numbers(pl.Series(cells), "p", locate, decimal_comma=decimal_comma).to_list()
    assert [(number, type(number)) for number in numbers] == [(number, type(number)) for number in expected]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "1,234"], 'decimals or thousands: "1,234" on line 3'),
        (["0.5", "0.6", "0,7"], 'decimal comma.*"0,7" on line 4'),
        (["$1", "2 €"], "another currency"),
        *[([cell], "cannot be read as a number") for cell in ("1 2", "1,2,3", "%", "$", "-", "1_0", "1e2%", "0x1")],
    ],
)
def test_doubtful_numbers(cells, message):
    with pytest.raises(InputError, match=message):
        parse_numbers(pl.Series(cells), "p", locate)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-01",
        "2024-03-01T23:30:00.5-05:00",
        "2024-03-01 00:30:00 UTC",
        "2024/3/1",
        "1.3.2024",
        "1 Mar 2024",
        "01-MAR-24",
        "Friday, March 1st, 2024 9:05 PM",
        "2024年3月1日",
        20240301,
        datetime(2024, 3, 1, 23, 30, tzinfo=ZoneInfo("America/New_York")),
    ],
)
def test_dates(cell):
    cells = pl.Series([cell, None], dtype=pl.Datetime(time_zone=cell.tzinfo) if isinstance(cell, datetime) else None)
    assert parse_dates(cells, "day", locate).to_list() == [date(2024, 3, 1), None]


def test_the_column_settles_the_order_of_day_and_month():
    assert parse_dates(pl.Series(["01/02/2024", "13/02/2024"]), "day", locate)[0] == date(2024, 2, 1)
    assert parse_dates(pl.Series(["1/2/24", "2/13/24"]), "day", locate)[0] == date(2024, 1, 2)


def test_a_column_without_dates_stays_null():
    assert parse_dates(pl.Series([None]), "day", locate).to_list() == [None]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "01/02/2024"], 'could come first: "01/02/2024" on line 3. Write dates as'),
        (["13/02/2024", "14/02/2024", "02/13/2024"], 'another order.*"02/13/2024" on line 4'),
        *[([cell], "cannot be read as a date") for cell in ("2024-02-30", "45352", "24-03-01", "March 2024", "2024")],
    ],
)
def test_doubtful_dates(cells, message):
    with pytest.raises(InputError, match=message):
        parse_dates(pl.Series(cells), "day", locate)
