"""Turns the words of a command line into keywords. The errors are ours, so that they can be translated."""

import re
from argparse import ArgumentError, ArgumentParser
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cutline.cli.flags import Argument, Syntax, spelt
from cutline.messages import InputError, message, suggestion
from cutline.request.flag import Flag

_END_OF_FLAGS = "--"


def take_flags(words: Sequence[str], flags: Mapping[str, Flag]) -> tuple[dict[str, Any], list[str]]:
    """The value of each of these flags by its keyword, and the words that are left."""
    by_spelling = {spelt(keyword): flag for keyword, flag in flags.items()}
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for keyword, flag in flags.items():
        parser.add_argument(spelt(keyword), dest=keyword, action="append" if flag.metavar else "count")
    given, left = _picked_out(words, by_spelling)
    try:
        uses = parser.parse_args(given)
    except ArgumentError as error:
        name = str(error.argument_name)
        if metavar := by_spelling[name].metavar:
            raise InputError(message("{flag} needs a value: {flag} {value}.", flag=name, value=metavar)) from None
        raise InputError(message("{flag} is a switch, and takes no value.", flag=name)) from None
    return {keyword: _value(keyword, flags[keyword], own) for keyword, own in vars(uses).items()}, left


def keywords_of(command: str, words: Sequence[str], syntax: Syntax) -> dict[str, Any]:
    """A command's arguments and flags, by keyword."""
    values, left = take_flags(words, syntax.flags)
    end = left.index(_END_OF_FLAGS) if _END_OF_FLAGS in left else len(left)
    refuse_unknown_flags(command, left[:end], syntax.flags)
    return _arguments(command, left[:end] + left[end + 1 :], syntax.arguments) | values


def refuse_unknown_flags(command: str, words: Iterable[str], known: Iterable[str]) -> None:
    """Refuses the first of some words that looks like a flag, and offers the nearest of the known keywords."""
    for word in words:
        if word.startswith("-") and word != "-":
            name = word.partition("=")[0][:80]
            raise InputError(
                message(
                    "`{command}` has no option {flag}.{hint}\n`{command} {--help}` lists its options.",
                    command=command,
                    flag=name,
                    hint=suggestion(name, map(spelt, known)),
                )
            )


def _picked_out(words: Sequence[str], flags: Mapping[str, Flag]) -> tuple[list[str], list[str]]:
    """The uses of these flags, each as `--flag=value`, and the other words.

    Given them as they were typed, argparse would take a value such as -1e-3 or -1=0 for a flag.
    """
    given: list[str] = []
    left: list[str] = []
    awaits_value = False
    for place, word in enumerate(words):
        # A Chinese keyboard types the full-width sign.
        name, *value = re.split("[=＝]", word, maxsplit=1)
        if name in flags:
            given.append("=".join([name, *value]))
        elif awaits_value:
            given[-1] += f"={word}"
        elif word == _END_OF_FLAGS:
            return given, [*left, *words[place:]]
        else:
            left.append(word)
        awaits_value = word in flags and flags[word].metavar is not None
    return given, left


def _value(keyword: str, flag: Flag, uses: list[Any] | int | None) -> list[str] | str | bool | None:
    """What a flag's uses come to. A second use of one that does not repeat is refused, where the last would win."""
    times = len(uses) if isinstance(uses, list) else uses or 0
    if times > 1 and not flag.repeats:
        raise InputError(
            message("{flag} is given {times} times, and does not repeat.", flag=spelt(keyword), times=times)
        )
    if not isinstance(uses, list):
        return None if flag.metavar else bool(uses)
    # Before Python 3.13, argparse turns the value "--" into an empty list.
    values = [_END_OF_FLAGS if value == [] else value for value in uses]
    return values if flag.repeats else values[0]


def _arguments(command: str, words: list[str], arguments: Mapping[str, Argument]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for keyword, argument in arguments.items():
        if argument.repeats:
            values[keyword], words = words, []
        elif words:
            values[keyword], *words = words
        else:
            raise InputError(
                message(
                    "`{command}` needs a {argument}. {help}\n`{command} {--help}` gives examples.",
                    command=command,
                    argument=argument.metavar,
                    help=argument.help,
                )
            )
    return values
