"""Finds what a command line asks for, and does it."""

from collections.abc import Sequence
from itertools import takewhile

from cutline.cli.flags import HELP, LANGUAGE, VERSION
from cutline.cli.guides import GUIDES
from cutline.cli.help import command_help, program_help
from cutline.cli.parsing import keywords_of, refuse_unknown_flags, take_flags
from cutline.cli.printing import say, show
from cutline.cli.status_line import showing_progress
from cutline.messages import InputError, message, suggestion
from cutline.version import __version__

DONE, BAD_INPUT = 0, 2
_ASKS_FOR_HELP = {"-h", "--help"}


def dispatch(words: Sequence[str]) -> int:
    """Runs the command that these words name, or shows the help or the version. Returns the exit status."""
    leading = list(takewhile(lambda word: word.startswith("-"), words))
    wants_help = not _ASKS_FOR_HELP.isdisjoint(takewhile("--".__ne__, words))
    asked, unknown = take_flags([word for word in leading if word not in _ASKS_FOR_HELP], VERSION)
    refuse_unknown_flags("cutline", unknown, LANGUAGE | VERSION | HELP)
    if asked["version"]:
        say(f"cutline {__version__}")
        return DONE
    if len(leading) == len(words):
        show(program_help())
        return DONE if wants_help else BAD_INPUT
    name, *rest = words[len(leading) :]
    if name not in GUIDES:
        raise InputError(
            message(
                'there is no command called "{name}".{hint}\n`cutline --help` lists the commands.',
                name=name[:80],
                hint=suggestion(name, GUIDES),
            )
        )
    return _run_command(name, rest, wants_help=wants_help)


def _run_command(name: str, words: Sequence[str], *, wants_help: bool) -> int:
    from cutline.cli.commands import call, syntax_for

    syntax = syntax_for(name)
    if wants_help:
        show(command_help(name, syntax))
        return DONE
    keywords = keywords_of(f"cutline {name}", words, syntax)
    with showing_progress():
        return call(name, keywords) or DONE
