"""Writes docs/python.md from the signatures and docstrings of the public names."""

import inspect
import re
from pathlib import Path

import cutline
import cutline.sklearn

PAGE = Path(__file__).with_name("python.md")
HEAD = """# Python reference

<!-- Written by docs/make_reference.py from the docstrings. -->

The examples run after `import cutline as cl`, in a folder that holds `examples/`. Only the names here are public.
"""
# Plumbing that these classes inherit, or offer to the rest of cutline.
INTERNAL = {"cells", "from_counts", "of", "outline", "parts", "pick", "priced", "recounted"}


def public_names():
    for module, prefix in ((cutline, "cl"), (cutline.sklearn, "cutline.sklearn")):
        named = [(f"{prefix}.{name}", getattr(module, name)) for name in module.__all__ if not name.startswith("_")]
        yield from sorted(named, key=lambda pair: inspect.isclass(pair[1]))


def members(kind):
    """The methods and properties that a class of ours defines, or takes from one that has no entry here."""
    listed = [value for _, value in public_names()]
    for base in kind.__mro__:
        if (base is not kind and base in listed) or not base.__module__.startswith("cutline"):
            return
        for name, member in vars(base).items():
            member = getattr(member, "__func__", member)
            ours = isinstance(member, property) or inspect.isfunction(member)
            inherited = base is not kind and name in vars(kind)
            if ours and not (name.startswith("_") or name in INTERNAL or inherited):
                yield name, member if isinstance(member, property) else getattr(kind, name)


def signature(function):
    whole = inspect.signature(function)
    kept = [own.replace(annotation=own.empty) for own in whole.parameters.values() if own.name != "self"]
    return str(whole.replace(parameters=kept, return_annotation=whole.empty))


def as_markdown(docstring):
    """A docstring in NumPy's style, as Markdown."""
    summary, *sections = re.split(r"^(\w+)\n-+\n", docstring, flags=re.MULTILINE)
    parts = [summary.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```pycon\n{body.strip()}\n```")
            continue
        entries = re.findall(r"^((?:\S.*\n)+)((?:(?: .*)?\n)*)", body.strip() + "\n", flags=re.MULTILINE)
        lines = [f"- `{' '.join(names.split())}`: {' '.join(text.split())}".rstrip(": ") for names, text in entries]
        parts += [f"**{title}**", "\n".join(lines)]
    return "\n\n".join(parts)


def page():
    parts = [HEAD.strip()]
    for name, value in public_names():
        parts.append(f"## {name}")
        if not inspect.isclass(value):
            parts.append(f"`{name}{signature(value)}`")
        parts.append(as_markdown(inspect.getdoc(value)))
        for member_name, member in members(value) if inspect.isclass(value) else ():
            call = "" if isinstance(member, property) else signature(member)
            parts += [f"### `{value.__name__}.{member_name}{call}`", as_markdown(inspect.getdoc(member))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
