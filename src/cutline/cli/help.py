"""`--help` as an outline, which is translated and laid out like any result."""

from collections.abc import Mapping

from cutline.cli.flags import HELP, LANGUAGE, VERSION, Syntax, spelt
from cutline.cli.guides import GUIDES, PROGRAM, Guide
from cutline.messages import joined, message
from cutline.present.outline import Grid, Outline, Section
from cutline.request.flag import PANELS, Flag


def program_help() -> Outline:
    commands = [[name, guide.summary] for name, guide in GUIDES.items()]
    sections = [
        _examples(PROGRAM),
        _usage("cutline COMMAND [OPTIONS]"),
        _listing(message("Commands"), commands),
        _listing(message("Options"), list(_rows(LANGUAGE | VERSION | HELP).values())),
    ]
    notes: list[str] = [
        message("`cutline COMMAND --help` gives a command's examples and options."),
        message("Exit status: 0 done or passed; 1 failed or infeasible; 2 bad input; 3 inconclusive."),
    ]
    return Outline(PROGRAM.summary, [], None, sections, notes)


def command_help(name: str, syntax: Syntax) -> Outline:
    guide, rows = GUIDES[name], _rows(syntax.flags)
    arguments = syntax.arguments.values()
    placeholders = [f"[{own.metavar}...]" if own.repeats else own.metavar for own in arguments]
    sections = [
        _examples(guide),
        _usage(" ".join(["cutline", name, *placeholders, "[OPTIONS]"])),
        _listing(message("Arguments"), [[own.metavar, own.help] for own in arguments]),
        _listing(message("Common options"), [rows.pop(keyword) for keyword in guide.common]),
        *(_listing(panel, [row for key, row in rows.items() if syntax.flags[key].panel is panel]) for panel in PANELS),
    ]
    return Outline(guide.summary, [], None, [own for own in sections if own.grid is None or own.grid.rows])


def _examples(guide: Guide) -> Section:
    lines = [text for line, purpose in guide.examples.items() for text in (joined(["#", purpose]), line)]
    return Section("examples", message("Examples"), None, lines)


def _usage(line: str) -> Section:
    return Section("usage", message("Usage"), None, [line])


def _listing(title: str, rows: list[list[str]]) -> Section:
    return Section("listing", title, Grid(["", ""], rows, "ll"))


def _rows(flags: Mapping[str, Flag]) -> dict[str, list[str]]:
    """Each flag with its help, by keyword. The flags are padded so that the help lines up under every heading."""
    typed = {keyword: f"{spelt(keyword)} {flag.metavar or ''}".rstrip() for keyword, flag in flags.items()}
    width = max(map(len, typed.values()))
    return {keyword: [typed[keyword].ljust(width), flag.help] for keyword, flag in flags.items()}
