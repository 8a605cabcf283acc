"""Threads of our own, within the limits that the user has set for other libraries.

Nothing here changes a setting of the process or holds a lock between calls.
"""

import ctypes
import os
import weakref
from _thread import LockType, allocate_lock, get_ident, start_new_thread
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from queue import Empty, SimpleQueue
from typing import TypeAlias

import numpy as np
from threadpoolctl import LibController, ThreadpoolController

from ._typing import Array

Task: TypeAlias = Callable[[], object]
_LIMIT_VARIABLES = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"
_TICK_SECONDS = 0.1
_IDLE_SECONDS = 1.0  # after which an assistant thread ends
_working: set[int] = set()  # the threads that are in the midst of our work
_idle: list[SimpleQueue[Task]] = []  # the inboxes of sleeping assistants


@cache
def _pools() -> list[LibController]:
    return list(ThreadpoolController().lib_controllers)


@contextmanager
def thread_allowance(wanted: int) -> Iterator[int]:
    """Yield how many threads a piece of work may use, of those ``wanted``.

    While other threads work too, as in a search with joblib's threads, that is one.
    """
    me = get_ident()
    _working.add(me)
    try:
        yield min(wanted, _users_limit()) if wanted > 1 and _working == {me} else 1
    finally:
        _working.discard(me)


def _users_limit() -> int:
    """Heed the variables even where their own library is not the one installed."""
    asked = (os.environ.get(name, "") for name in _LIMIT_VARIABLES)
    limits = [int(text) for text in asked if text.isdigit()] + [p.num_threads for p in _pools()]
    return min(filter(None, limits), default=1)


def _start(task: Task, errors: list[BaseException]) -> LockType:
    """Run a task in a new thread; return a lock that is held until it ends."""
    running = allocate_lock()

    def guarded() -> None:
        try:
            task()
        except BaseException as error:
            errors.append(error)
        finally:
            running.release()

    running.acquire()
    start_new_thread(guarded, ())
    return running


def run_in_threads(tasks: Sequence[Task], cancelled: Array, on_tick: Callable[[], None]) -> None:
    """Run each task in a thread, while this one stays free to receive Ctrl-C.

    Compiled code never sees a signal, so the tasks watch ``cancelled`` instead.
    """
    errors: list[BaseException] = []
    try:
        for running in [_start(task, errors) for task in tasks]:
            while not (errors or running.acquire(timeout=_TICK_SECONDS)):
                on_tick()
        if errors:
            raise errors[0]
    except BaseException:
        cancelled[0] = True
        raise


def for_each_chunk(
    task: Callable[[slice], None], n_rows: int, chunk_rows: int, most_threads: int
) -> None:
    """Call ``task`` on consecutive slices of the rows. The caller's thread takes its share."""
    if n_rows <= chunk_rows:
        task(slice(0, n_rows))
        return
    starts, errors = iter(range(0, n_rows, chunk_rows)), list[BaseException]()

    def work() -> None:
        for start in starts:
            task(slice(start, min(start + chunk_rows, n_rows)))

    def assist(busy: LockType) -> None:
        with busy:
            try:
                work()
            except BaseException as error:
                deque(starts, 0)  # leave the others nothing
                errors.append(error)

    with thread_allowance(min(most_threads, -(-n_rows // chunk_rows))) as n_threads:
        locks = [allocate_lock() for _ in range(n_threads - 1)]
        try:
            for busy in locks:
                _offer(partial(assist, busy))
            work()
        finally:  # after an error too, since the caller may then free the memory that they read
            deque(starts, 0)
            for busy in locks:
                with busy:  # only an assistant that has begun is awaited; a later one finds nothing
                    pass
    if errors:
        raise errors.pop()


def _offer(task: Task) -> None:
    """Hand a task to an idle thread, which is far quicker than starting one.

    That thread may just have ended, or have stayed behind in a fork, so the task may never run.
    """
    try:
        _idle.pop().put(task)
    except IndexError:
        inbox = SimpleQueue[Task]()
        inbox.put(task)
        start_new_thread(_serve, (inbox,))


def _serve(inbox: SimpleQueue[Task]) -> None:
    with suppress(Empty):
        while True:
            inbox.get(timeout=_IDLE_SECONDS)()
            _idle.append(inbox)
    with suppress(ValueError):
        _idle.remove(inbox)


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
