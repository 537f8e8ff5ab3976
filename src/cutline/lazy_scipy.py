"""SciPy's functions, each imported at its first use: `from cutline.lazy_scipy import betainc`, inside a function.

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

_SPECIAL, _COMPILED = "scipy.special", "scipy.special._ufuncs"
_HOMES = {
    "coo_array": "scipy.sparse",
    "csr_array": "scipy.sparse",
    "isotonic_regression": "scipy.optimize",
    "linear_sum_assignment": "scipy.optimize",
}
"""Any other name is a special function."""
# No thread may import from SciPy while another has a stand-in in place of its package.
_importing = threading.Lock()
_owns_process = False


def allow_shortcut() -> None:
    """Declares that no other program's code runs in this process, so that SciPy is imported only from here."""
    global _owns_process
    _owns_process = True


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    with _importing:
        function = globals()[name] = _imported(name, _HOMES.get(name, _SPECIAL))
    return function


def _imported(name: str, home: str) -> Any:
    if _owns_process and home == _SPECIAL and home not in sys.modules:
        # Where SciPy keeps them is its own affair, so the public import stands behind this one.
        with suppress(ImportError, AttributeError):
            return getattr(sys.modules.get(_COMPILED) or _compiled_functions(), name)
    return getattr(import_module(home), name)


def _compiled_functions() -> ModuleType:
    """Imports them under an empty stand-in for their package, which is then removed for the real one."""
    spec = find_spec(_SPECIAL)
    if spec is None:
        raise ImportError(_SPECIAL)
    sys.modules[_SPECIAL] = module_from_spec(spec)
    try:
        return import_module(_COMPILED)
    finally:
        del sys.modules[_SPECIAL]
