"""How the kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from typing import Any, NoReturn, TypeVar, cast

from numba import config, njit
from numba.core.caching import FunctionCache

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {
    # Full fastmath would assume away the NaN by which divergence shows.
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    # Kernels allocate nothing, and counting references would double a small fit's time.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


def _digest_of_sources() -> str:
    sources = sorted(files(__package__).iterdir(), key=lambda file: file.name)
    code = b"".join(file.read_bytes() for file in sources if file.name.endswith(".py"))
    return hashlib.sha256(code).hexdigest()[:12]


_DIGEST = _digest_of_sources()


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so a damaged file or a full disk must not end a fit."""

    def load_overload(self, signature: object, context: object) -> object:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(Exception):  # it reads the index first, which may be damaged too
            super().save_overload(signature, compiled)


def _refuse(*_: object) -> NoReturn:
    raise RuntimeError("sk_bpnet runs only as compiled code, so unset NUMBA_DISABLE_JIT.")


def _kernel(function: _Function) -> _Function:
    """Compile a function on its first call from Python, and cache it on disk."""
    if config.DISABLE_JIT:
        return cast(_Function, _refuse)
    # numba watches only the function's own file. The name of the cache file covers the callees.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError, OSError):  # no folder is writable
        compiled._cache = _ForgivingCache(function)
    return cast(_Function, compiled)


def _helper(function: _Function, **options: bool) -> _Function:
    """Compile a function for other compiled code. Python must never call it."""
    own = {"no_cpython_wrapper": True, "forceinline": False}
    return cast(_Function, njit(**_OPTIONS | own | options)(function))


def _inlined(function: _Function) -> _Function:
    """Compile a helper into its caller's body: on every step, its tuples are slow to pass."""
    return _helper(function, forceinline=True)


def _view(function: _Function) -> _Function:
    """Compile a helper that returns an array, which numba allows only with its runtime."""
    return _helper(function, forceinline=True, _nrt=True)
