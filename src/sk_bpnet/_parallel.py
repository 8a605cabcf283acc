"""Run tasks on threads, within the limits that the user has set for other libraries.

``ThreadPoolExecutor`` would refuse work once the main script has ended, hang in a forked child
and never let an idle thread go. Nothing here changes a setting of the process.
"""

import ctypes
import os
import weakref
from _thread import LockType, allocate_lock, start_new_thread
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from queue import Empty, SimpleQueue
from typing import Self

import numpy as np
from joblib import cpu_count
from threadpoolctl import LibController, ThreadpoolController

from ._typing import Array

type _Inbox = SimpleQueue[Callable[[], None]]  # of an assistant thread
_LIMIT_VARIABLES = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"
_TICK_SECONDS = 0.1
_IDLE_SECONDS = 1.0  # after which an assistant ends
_working: set[Threads] = set()
_idle: list[_Inbox] = []


class Threads:
    """The threads for one computation, which are reserved for a ``with`` block.

    ``size`` is how many it got of those ``wanted``: that many tasks are sure to run at once.
    While other work is under way, as in a search with joblib's threads, it is one.

    Compiled code never sees a signal, so long tasks watch ``cancelled``. Its one element is set
    by Ctrl-C and by any task's error.
    """

    def __init__(self, wanted: int) -> None:
        self._wanted = wanted
        self._assistants: list[_Inbox] = []
        self.size = 1
        self.cancelled = np.zeros(1, bool)

    def __enter__(self) -> Self:
        if self._wanted > 1 and not _working:
            self._reserve(min(self._wanted, _users_limit()) - 1)
            self.size += len(self._assistants)
        _working.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        _working.discard(self)
        _idle.extend(self._assistants)

    def run[Result](
        self, tasks: Sequence[Callable[[], Result]], on_tick: Callable[[], object] | None = None
    ) -> list[Result]:
        """Return the tasks' results, in their order. Each free thread takes the next task.

        The caller's thread is one of those, so Ctrl-C waits for its task to end. For long tasks
        give ``on_tick``: the caller then only calls that ten times a second, and stays open to
        Ctrl-C, unless no thread can start in its place.
        """
        if self.size == 1 and on_tick is None:
            return [task() for task in tasks]
        batch = _Batch(tasks, self.cancelled)
        if on_tick and self._reserve(self.size):
            batch.watch(self._assistants[: len(tasks)], on_tick)
        else:
            batch.share(self._assistants[: min(self.size, len(tasks)) - 1])
        return batch.results()

    def _reserve(self, n_assistants: int) -> bool:
        """Return whether there now are so many assistants."""
        with suppress(RuntimeError):  # a limit on memory or processes, or Python is shutting down
            while len(self._assistants) < n_assistants:
                self._assistants.append(_free_assistant())
        return len(self._assistants) >= n_assistants


class _Batch[Result]:
    """The tasks of one ``Threads.run``."""

    def __init__(self, tasks: Sequence[Callable[[], Result]], cancelled: Array) -> None:
        self._waiting = deque(enumerate(tasks))
        self._results: dict[int, Result] = {}
        self._errors: list[BaseException] = []
        self._cancelled = cancelled

    def share(self, assistants: list[_Inbox]) -> None:
        """Work beside the assistants."""
        locks = [allocate_lock() for _ in assistants]
        try:
            for inbox, busy in zip(assistants, locks, strict=True):
                inbox.put(partial(self._work_holding, busy))
            self._work()
        except BaseException as error:
            self._fail(error)
        # After an error too, since the caller may then free the memory that the tasks read.
        for busy in locks:
            with busy:  # only an assistant that has begun is awaited; a later one finds nothing
                pass

    def watch(self, assistants: list[_Inbox], on_tick: Callable[[], object]) -> None:
        """Wait for the assistants, but not past an error: they may be compiling."""
        ended, n_running = SimpleQueue[None](), len(assistants)

        def work() -> None:
            self._work()
            ended.put(None)

        try:
            for inbox in assistants:
                inbox.put(work)
            while n_running and not self._errors:
                try:
                    ended.get(timeout=_TICK_SECONDS)
                    n_running -= 1
                except Empty:
                    on_tick()
        except BaseException as error:
            self._fail(error)

    def results(self) -> list[Result]:
        """Return the results, or raise the first error."""
        if self._errors:
            raise self._errors.pop(0)
        return [self._results[index] for index in range(len(self._results))]

    def _work_holding(self, busy: LockType) -> None:
        with busy:
            self._work()

    def _work(self) -> None:
        while True:
            try:
                index, task = self._waiting.popleft()
            except IndexError:
                return
            try:
                self._results[index] = task()
            except BaseException as error:
                self._fail(error)

    def _fail(self, error: BaseException) -> None:
        self._errors.append(error)
        self._waiting.clear()
        self._cancelled[0] = True


def for_each_chunk(
    task: Callable[[slice], None], n_rows: int, chunk_rows: int, most_threads: int
) -> None:
    """Call ``task`` on consecutive slices of the rows."""
    if n_rows <= chunk_rows:
        task(slice(0, n_rows))
        return
    starts = range(0, n_rows, chunk_rows)
    tasks = [partial(task, slice(start, min(start + chunk_rows, n_rows))) for start in starts]
    with Threads(min(most_threads, len(tasks))) as threads:
        threads.run(tasks)


def interruptibly[Result](task: Callable[[], Result]) -> Result:
    """Return a task's result, while this thread stays open to Ctrl-C."""
    with Threads(1) as threads:
        return threads.run([task], on_tick=lambda: None)[0]


def _users_limit() -> int:
    """Heed the variables even where their own library is not the one installed."""
    asked = (os.environ.get(name, "") for name in _LIMIT_VARIABLES)
    limits = [int(text) for text in asked if text.isdigit()] + [p.num_threads for p in _pools()]
    return min(filter(None, [*limits, _n_cores()]))


@cache
def _pools() -> list[LibController]:
    return list(ThreadpoolController().lib_controllers)


@cache
def _n_cores() -> int:
    """Count as scikit-learn does, within the process's affinity and a container's quota."""
    return int(cpu_count())


def _free_assistant() -> _Inbox:
    """Prefer an idle thread: waking it is far quicker than starting one."""
    try:
        return _idle.pop()
    except IndexError:
        inbox: _Inbox = SimpleQueue()
        start_new_thread(_serve, (inbox,))
        return inbox


def _serve(inbox: _Inbox) -> None:
    while True:
        try:
            inbox.get(timeout=_IDLE_SECONDS)()
        except Empty:
            with suppress(ValueError):  # it is reserved, and must stay
                _idle.remove(inbox)
                return


def _forget_the_parent() -> None:
    """No other thread lives on in a forked child."""
    _working.clear()
    _idle.clear()
    _n_cores.cache_clear()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(after_in_child=_forget_the_parent)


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
