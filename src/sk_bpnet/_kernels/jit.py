"""How the kernels are compiled and cached."""

import hashlib
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, NoReturn, cast

import numpy as np
from numba import config, njit
from numba.core.caching import FunctionCache
from numba.extending import overload

from .._parallel import interruptibly
from .linking import HelperCompiler, KernelCompiler

# As an argument, a literal flag would compile the callee a second time.
NO, YES = cast(bool, np.False_), cast(bool, np.True_)
_OPTIONS = {
    # Fused multiply-adds only. The other liberties would reorder sums, and assume away the NaN
    # by which divergence shows.
    "fastmath": {"contract"},
    "error_model": "numpy",
    # Kernels allocate nothing, and counting references would double a small fit's time.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_HELPER_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": HelperCompiler}


def _sources(folder: Traversable) -> Iterator[bytes]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from _sources(entry)
        elif entry.name.endswith(".py"):
            yield entry.read_bytes()


_DIGEST = hashlib.sha256(b"".join(_sources(files(__package__)))).hexdigest()[:12]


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


def _compile_aside[Result](compile_for: Callable[..., Result], *arguments: object) -> Result:
    """Keep the compiler off the main thread, where LLVM's callbacks would swallow Ctrl-C."""
    if threading.get_ident() == threading.main_thread().ident:
        return interruptibly(partial(compile_for, *arguments))
    return compile_for(*arguments)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function on its first call from Python, and cache it on disk."""
    if config.DISABLE_JIT:
        return cast(Function, _refuse)
    # numba watches only the function's own file. The name of the cache file covers the callees.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    compiled._compile_for_args = partial(_compile_aside, compiled._compile_for_args)
    with suppress(RuntimeError, OSError):  # no folder is writable
        compiled._cache = _ForgivingCache(function)
    return cast(Function, compiled)


def helper[Function: Callable[..., Any]](function: Function, **options: bool) -> Function:
    """Compile a function for other compiled code. Python must never call it."""
    return cast(Function, njit(**_HELPER_OPTIONS | {"forceinline": False} | options)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper into its caller's body: vectors and tuples are slow to pass."""
    return helper(function, forceinline=True)


def viewer[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper that returns an array, which numba allows only with its runtime."""
    return helper(function, forceinline=True, _nrt=True)


def by_type[Result](choices: Mapping[type, Callable[..., Result]]) -> Callable[..., Result]:
    """Choose by the first argument's record while compiling, so no one waits for unused code."""

    def chosen(*_: object) -> NoReturn:
        raise TypeError("Only compiled code can call this.")

    def choose(record: Any, *_: object) -> Callable[..., Result]:
        return choices[record.instance_class]

    overload(chosen, jit_options=_HELPER_OPTIONS | {"forceinline": True}, strict=False)(choose)
    return chosen
