"""Threads: the BLAS policy, and work that Ctrl-C can end."""

import ctypes
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import OpenBLASController, ThreadpoolController

from ._typing import Array

_Result = TypeVar("_Result")


class _BlasPolicy:
    """Hold OpenBLAS's thread pool to one thread while any fit or prediction runs.

    A network's products are too small to gain from that pool, and a search that runs
    fits in threads would oversubscribe it. The limit is process-wide, so the first
    caller sets it and the last one puts it back. Any other BLAS threads as it likes.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limits: list[int] = []

    @contextmanager
    def __call__(self) -> Iterator[int]:
        """Yield how many threads of its own the caller may use instead."""
        with self._lock:
            alone = self._users == 0
            if alone:
                self._limits = [pool.num_threads for pool in _blas_pools()]
                _set_limits([1] * len(self._limits))
            self._users += 1
        try:
            yield min(self._limits, default=1) if alone else 1
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    _set_limits(self._limits)


@cache
def _blas_pools() -> list[Any]:
    libraries = ThreadpoolController().select(internal_api="openblas").lib_controllers
    return [library for library in libraries if library.threading_layer != "openmp"]


def _set_limits(limits: list[int]) -> None:
    # threadpoolctl heeds only the thread that set a limit first, until that is cleared.
    OpenBLASController.clear_controlling_thread(force=True)
    for pool, limit in zip(_blas_pools(), limits, strict=True):
        pool.set_num_threads(limit)
    OpenBLASController.clear_controlling_thread()


single_threaded_blas = _BlasPolicy()


def run_in_threads(
    tasks: Sequence[Callable[[], _Result]], cancelled: Array, on_tick: Callable[[], None]
) -> list[_Result]:
    """Run each task in a thread, while this one stays free to receive Ctrl-C.

    Compiled code never sees a signal, so the tasks watch ``cancelled`` instead.
    """
    pool = ThreadPoolExecutor(len(tasks))
    try:
        futures = [pool.submit(task) for task in tasks]
        while True:
            done, running = wait(futures, timeout=0.1, return_when=FIRST_EXCEPTION)
            for future in done:
                future.result()
            if not running:
                return [future.result() for future in futures]
            on_tick()
    except BaseException:
        cancelled[0] = True
        raise
    finally:
        pool.shutdown(wait=False)


def for_each_chunk(
    task: Callable[[slice], None], n_rows: int, chunk_rows: int, n_threads: int = 1
) -> None:
    """Call ``task`` on consecutive slices of the rows, in threads if there are many."""
    chunks = [slice(start, start + chunk_rows) for start in range(0, n_rows, chunk_rows)]
    n_threads = min(n_threads, len(chunks) // 4)
    if n_threads < 2:
        for chunk in chunks:
            task(chunk)
        return
    with ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(task, chunks))  # an exception here cancels the chunks not yet begun


def held_locks(shape: tuple[int, int]) -> Array:
    """Return the addresses of new, held CPython locks, which live as long as the array."""
    pointer, api = ctypes.c_void_p, ctypes.pythonapi
    allocate = ctypes.PYFUNCTYPE(pointer)(("PyThread_allocate_lock", api))
    acquire = ctypes.PYFUNCTYPE(ctypes.c_int, pointer, ctypes.c_int)(("PyThread_acquire_lock", api))
    free = ctypes.PYFUNCTYPE(None, pointer)(("PyThread_free_lock", api))
    locks = np.empty(shape, np.intp)
    for index in np.ndindex(shape):
        locks[index] = address = allocate()
        acquire(address, 0)
        weakref.finalize(locks, free, address).atexit = False
    return locks
