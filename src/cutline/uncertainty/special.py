"""SciPy's special functions, imported by name from here at their first use.

`import scipy.special` takes longer than all the rest of cutline's work on a small file, nearly all of it for support
of other array libraries. So the command line loads the compiled functions alone. They are the same objects.
"""

import sys
import threading
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any

_PACKAGE, _COMPILED = "scipy.special", "scipy.special._ufuncs"
_owns_process = False


def allow_shortcut() -> None:
    """Declares that no other program's code runs in this process, and so none can meet SciPy half imported."""
    global _owns_process
    _owns_process = True


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    if _owns_process and _PACKAGE not in sys.modules and _is_only_worker():
        # Where SciPy keeps them is its own affair, so the public import stands behind this one.
        with suppress(ImportError, AttributeError):
            return getattr(sys.modules.get(_COMPILED) or _compiled_functions(), name)
    return getattr(import_module(_PACKAGE), name)


def _is_only_worker() -> bool:
    return all(thread.daemon or thread is threading.current_thread() for thread in threading.enumerate())


def _compiled_functions() -> ModuleType:
    """Imports them under an empty stand-in for their package, which is then removed for the real one."""
    spec = find_spec(_PACKAGE)
    if spec is None:
        raise ImportError(_PACKAGE)
    sys.modules[_PACKAGE] = module_from_spec(spec)
    try:
        return import_module(_COMPILED)
    finally:
        del sys.modules[_PACKAGE]
