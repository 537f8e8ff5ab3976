"""How a user chooses the language."""

from contextlib import AbstractContextManager

from cutline.messages.errors import InputError
from cutline.messages.languages import language_called, set_for_block, set_for_process
from cutline.messages.templates import message


def set_language(language: str | None) -> None:
    """Sets the language of screens, findings, errors, warnings, reports and charts, in every thread.

    Figures, keys, finding codes, `to_dict()`, `to_frame()` and stored files are the same in every language.
    The Chinese translation is model-written.

    Parameters
    ----------
    language : str or None
        "en" for English or "zh" for Chinese. None goes back to the environment's CUTLINE_LANG, or else English.

    Examples
    --------
    >>> cl.set_language("zh")
    >>> cl.evaluate([0, 1], [0.2])
    Traceback (most recent call last):
    cutline.messages.errors.InputError: label 有 2 行，而 score 有 1 行，二者长度必须相同。
    >>> cl.set_language(None)
    """
    set_for_process(_code(language))


def speaking(language: str | None) -> AbstractContextManager[None]:
    """Sets the language for one block, such as one run of a command. None leaves it as it is."""
    return set_for_block(_code(language))


def _code(name: str | None) -> str | None:
    code = language_called(name)
    if code is None and name is not None:
        raise InputError(
            message('there is no language "{name}". Choose en for English or zh for 中文.', name=str(name)[:40])
        )
    return code
