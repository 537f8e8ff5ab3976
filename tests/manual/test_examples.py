"""The committed example files are what their script writes."""

import runpy
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_script_reproduces_the_committed_files(tmp_path):
    runpy.run_path(str(EXAMPLES / "make_examples.py"))["write_examples"](tmp_path)

    committed = sorted(path.name for path in EXAMPLES.iterdir() if path.suffix in {".csv", ".json"})
    assert sorted(path.name for path in tmp_path.iterdir()) == committed
    for name in committed:
        if name.endswith(".csv"):
            assert_frame_equal(pl.read_csv(tmp_path / name), pl.read_csv(EXAMPLES / name))
        else:
            assert (tmp_path / name).read_text() == (EXAMPLES / name).read_text()
