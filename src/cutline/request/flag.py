"""How an option appears on the command line."""

from typing import NamedTuple

from cutline.messages import message

GOAL = message("The goal")
VERDICT = message("The verdict")
MEASURES = message("What to measure")
INPUT = message("What the input is")
READING = message("Reading files")
SAMPLE = message("The sample")
COSTS = message("Costs")
OUTPUT = message("Output")
GENERAL = message("On every command")
PANELS = (GOAL, VERDICT, MEASURES, INPUT, READING, SAMPLE, COSTS, OUTPUT, GENERAL)
"""The headings of `--help`, in order."""


class Flag(NamedTuple):
    """An option's help, the placeholder of its value, and its heading in `--help`."""

    help: str
    metavar: str | None = None
    """None for a switch."""
    panel: str = INPUT
    repeats: bool = False
