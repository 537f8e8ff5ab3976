"""Why the system or a library failed, in words that can be translated where the cause is a common one."""

import errno
import json

from cutline.messages.errors import message_of
from cutline.messages.templates import Message, message

_BY_ERRNO = {
    errno.ENOENT: message("No such file or directory"),
    errno.EACCES: message("Permission denied"),
    errno.EPERM: message("Operation not permitted"),
    errno.EISDIR: message("Is a directory"),
    errno.ENOTDIR: message("Not a directory"),
    errno.ENOSPC: message("No space left on device"),
    errno.EROFS: message("Read-only file system"),
    errno.ENAMETOOLONG: message("File name too long"),
    errno.EFBIG: message("File too large"),
    errno.EIO: message("Input/output error"),
}


def cause_of(error: BaseException) -> str:
    """An error as one line to quote in a message. A library's own words are passed on as they are."""
    if isinstance(error, OSError) and error.strerror:
        return _BY_ERRNO.get(error.errno or 0, error.strerror)
    if isinstance(error, EOFError):
        return message("the file is cut short")
    if isinstance(error, json.JSONDecodeError):
        return message("see line {line}, column {column}", line=error.lineno, column=error.colno)
    text = message_of(error)
    return text if isinstance(text, Message) else text.partition("\n")[0]
