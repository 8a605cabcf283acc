"""We use a second thread only where the user allows one, and leave the process alone."""

import os
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import numpy as np
import pytest
from helpers import assert_same_weights, run_python, small
from numpy.testing import assert_array_equal
from sklearn.base import clone
from threadpoolctl import threadpool_info, threadpool_limits

from sk_bpnet import BPClassifier, BPRegressor, _kernels
from sk_bpnet._kernels import tiles
from sk_bpnet._parallel import Threads, for_each_chunk

LIMITS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"
TEAM = {"hidden_layer_sizes": (128, 80)}  # two threads halve one wide network's batches
COMMITTEE = {"hidden_layer_sizes": (16, 16), "n_networks": 3}
CALLED_THROUGH = {"train": _kernels, "propagate": tiles}


@pytest.fixture
def two_allowed(monkeypatch):
    for name in LIMITS:
        monkeypatch.delenv(name, raising=False)
    with threadpool_limits(2):
        if min(joblib.cpu_count(), *(pool["num_threads"] for pool in threadpool_info())) < 2:
            pytest.skip("Only one thread is to be had here.")
        yield


def most_at_once(kernel, task, awaited=1):
    """Return the most threads that were inside a kernel together during ``task``.

    The first to enter waits for all that are ``awaited``, so a busy machine changes nothing.
    """
    real, inside, counts, met = (
        getattr(CALLED_THROUGH[kernel], kernel),
        set(),
        [],
        threading.Event(),
    )

    def counted(*arguments):
        inside.add(threading.get_ident())
        counts.append(len(inside))
        if len(inside) < awaited:
            met.wait(20)
        met.set()
        try:
            return real(*arguments)
        finally:
            inside.remove(threading.get_ident())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CALLED_THROUGH[kernel], kernel, counted)
        task()
    return max(counts)


class Mark:
    """Lives as long as the thread that holds it."""


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def threads_in_fit_and_predict(awaited=1):
    """Do work that is large enough for two threads; return how many took part."""
    X, y = np.random.default_rng(0).normal(size=(60_000, 30)), np.arange(1000) % 3
    model = BPClassifier(batch_size=250, max_iter=2, l2=1, **TEAM)
    return (
        most_at_once("train", lambda: model.fit(X[:1000], y), awaited),
        most_at_once("propagate", lambda: model.predict(X), awaited),
    )


@pytest.mark.usefixtures("two_allowed")
class TestWithTwoThreadsAllowed:
    def test_large_work_takes_both(self):
        assert threads_in_fit_and_predict(awaited=2) == (2, 2)

    def test_threadpool_limits_keeps_us_to_one(self):
        with threadpool_limits(1):
            assert threads_in_fit_and_predict() == (1, 1)

    @pytest.mark.parametrize("name", LIMITS)
    def test_a_variable_keeps_us_to_one_whichever_library_it_belongs_to(self, monkeypatch, name):
        monkeypatch.setenv(name, "1")
        assert threads_in_fit_and_predict() == (1, 1)

    def test_a_joblib_worker_keeps_to_one(self):
        # As many workers as cores leave each one thread.
        workers = joblib.Parallel(max(2, joblib.cpu_count()))
        assert workers([joblib.delayed(threads_in_fit_and_predict)()]) == [(1, 1)]

    @pytest.mark.parametrize("estimator", [BPClassifier, BPRegressor])
    @pytest.mark.parametrize(
        "params",
        [{}, {"dropout": 0.2}, {"schedule": "adaptive", "alpha": 8}, {"early_stopping": True}],
    )
    @pytest.mark.parametrize("shape", [TEAM, COMMITTEE], ids=["team", "committee"])
    def test_the_threads_do_not_change_the_model(self, digits, estimator, params, shape):
        pair = estimator(batch_size=179, max_iter=12, random_state=0, **params, **shape)
        alone = clone(pair)
        assert most_at_once("train", lambda: pair.fit(*digits), awaited=2) == 2
        with threadpool_limits(1):
            assert most_at_once("train", lambda: alone.fit(*digits)) == 1
        assert_same_weights(pair, alone)
        assert pair.loss_curve_ == alone.loss_curve_

    def test_a_thread_with_one_tile_of_rows_per_epoch_gets_new_ones_each_time(self, digits):
        X, y = digits[0][:129], digits[1][:129]  # the second batch has no row for that thread
        pair = BPClassifier(batch_size=128, max_iter=4, l2=1, random_state=0, **TEAM)
        assert most_at_once("train", lambda: pair.fit(X, y), awaited=2) == 2
        with threadpool_limits(1):
            assert_same_weights(pair, clone(pair).fit(X, y))

    def test_the_number_of_threads_does_not_change_a_prediction(self, digits):
        model, X = BPClassifier(max_iter=1).fit(*digits), np.tile(digits[0], (10, 1))
        with threadpool_limits(1):
            expected = model.predict_proba(X)
        assert_array_equal(model.predict_proba(X), expected)

    @pytest.mark.parametrize("kernel", ["train", "propagate"])
    def test_the_limits_of_the_process_stay_as_they_are_during_our_work(
        self, digits, monkeypatch, kernel
    ):
        real, before, during = getattr(CALLED_THROUGH[kernel], kernel), threadpool_info(), []

        def looking(*arguments):
            during.append(threadpool_info())
            return real(*arguments)

        monkeypatch.setattr(CALLED_THROUGH[kernel], kernel, looking)
        BPClassifier(batch_size=200, max_iter=1).fit(*digits).predict(digits[0])
        limits = {pool["filepath"]: pool["num_threads"] for pool in before}
        assert during
        for pools in during:  # OpenMP's limit belongs to the thread that set it
            blas = [pool for pool in pools if pool["user_api"] == "blas"]
            assert all(pool["num_threads"] == limits[pool["filepath"]] for pool in blas)

    def test_an_assistant_is_used_again_and_ends_when_left_idle(self):
        both, marks, own = threading.Barrier(2, timeout=20), [], threading.local()

        def task():
            both.wait()
            if threading.get_ident() != caller:
                marks.append(weakref.ref(own.__dict__.setdefault("mark", Mark())))

        caller = threading.get_ident()
        with Threads(2) as threads:
            threads.run([task, task])
            time.sleep(1.5)  # a reserved thread outlasts any pause
            threads.run([task, task])
        with Threads(2) as threads:
            threads.run([task, task])
        assert marks[0] is marks[1] is marks[2]
        wait_until(lambda: marks[0]() is None)

    @pytest.mark.parametrize("on_tick", [None, lambda: None])
    @pytest.mark.parametrize("wanted", [1, 2, 5])
    def test_each_task_runs_once_within_the_limit_and_keeps_its_place(self, wanted, on_tick):
        ran = []

        def task(number):
            time.sleep(0.001 * (number % 3))
            ran.append(threading.get_ident())
            return number

        with Threads(wanted) as threads:
            assert threads.run([partial(task, n) for n in range(50)], on_tick) == list(range(50))
        assert len(ran) == 50
        assert len(set(ran)) <= threads.size == min(wanted, 2)

    @pytest.mark.parametrize("wanted", [1, 2])
    def test_ctrl_c_between_ticks_cancels_long_tasks_and_starts_no_more(self, wanted):
        begun, ended = [], []

        def task():
            begun.append(True)
            wait_until(lambda: threads.cancelled[0])
            ended.append(True)

        def press_ctrl_c():
            if len(begun) == wanted:
                raise KeyboardInterrupt

        with Threads(wanted) as threads, pytest.raises(KeyboardInterrupt):
            threads.run([task] * 4, press_ctrl_c)
        wait_until(lambda: len(ended) == wanted)
        assert len(begun) == wanted

    @pytest.mark.parametrize("on_tick", [None, lambda: None])
    def test_an_error_frees_a_task_that_waits_for_its_teammate(self, on_tick):
        with Threads(2) as threads, pytest.raises(ZeroDivisionError):
            threads.run([lambda: wait_until(lambda: threads.cancelled[0]), lambda: 1 / 0], on_tick)

    def test_an_assistants_error_reaches_the_caller(self):
        both, caller = threading.Barrier(2, timeout=20), threading.get_ident()

        def task(_):
            both.wait()
            if threading.get_ident() != caller:
                raise ValueError("in the assistant")

        with pytest.raises(ValueError, match="in the assistant"):
            for_each_chunk(task, 2, 1, 2)

    def test_an_error_waits_until_no_assistant_reads_the_rows(self):
        both, caller, finished = threading.Barrier(2, timeout=20), threading.get_ident(), []

        def task(chunk):
            both.wait()
            if threading.get_ident() == caller:
                raise ValueError("in the caller")
            time.sleep(0.2)
            finished.append(chunk)

        with pytest.raises(ValueError, match="in the caller"):
            for_each_chunk(task, 9, 1, 2)
        assert len(finished) == 1

    def test_concurrent_threads_do_not_disturb_each_other(self, digits):
        shared, limits = small().fit(*digits), threadpool_info()

        def work(seed):
            model = BPClassifier(max_iter=5, batch_size=32 << seed % 4, random_state=seed)
            return model.fit(*digits), shared.predict_proba(digits[0][seed:])

        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(work, range(8)))
        assert threadpool_info() == limits
        for seed, (model, proba) in enumerate(together):
            alone, expected = work(seed)
            assert_same_weights(model, alone)
            assert_array_equal(proba, expected)


@pytest.mark.parametrize("n_started", [0, 1])
def test_work_goes_on_with_the_same_result_if_no_more_threads_can_start(n_started):
    script = """
        import _thread, zlib

        def start(*arguments, real=_thread.start_new_thread, left=[None] * {}):
            if not left:
                raise RuntimeError("can't start new thread")
            left.pop()
            real(*arguments)

        import numpy as np
        _thread.start_new_thread = start
        from sk_bpnet import BPClassifier

        X = np.random.default_rng(0).normal(size=(20_000, 30))
        model = BPClassifier((128, 80), batch_size=250, max_iter=2, random_state=0, verbose=True)
        print(zlib.crc32(model.fit(X, X[:, 0] > 0).predict_proba(X)))
    """
    assert run_python(script.format(n_started)) == run_python(script.format(100))


def test_the_cores_that_joblib_counts_are_a_limit():
    # joblib takes the least of this variable, the affinity and a container's quota.
    script = """
        from sk_bpnet._parallel import Threads
        with Threads(2) as threads:
            print(threads.size)
    """
    assert run_python(script, LOKY_MAX_CPU_COUNT=1, **dict.fromkeys(LIMITS)) == "1"


def test_a_fit_in_the_background_finishes_after_the_script_has_ended():
    script = """
        import threading
        import numpy as np
        from sk_bpnet import BPClassifier

        def late():
            threading.main_thread().join()
            X = np.random.default_rng(0).normal(size=(20_000, 30))
            model = BPClassifier(batch_size=250, max_iter=2, n_init=2).fit(X, X[:, 0] > 0)
            print(model.score(X, X[:, 0] > 0))

        threading.Thread(target=late).start()
    """
    assert float(run_python(script) or 0) > 0.9


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_in_the_midst_of_our_work_can_fit_and_predict_on_as_many_threads():
    script = """
        import os, signal, threading
        import numpy as np
        from sk_bpnet import BPClassifier, _kernels
        from sk_bpnet._parallel import Threads

        X = np.random.default_rng(0).normal(size=(20_000, 30))
        model = BPClassifier((128, 80), batch_size=250, max_iter=1, random_state=0)

        def work():
            with Threads(2) as threads:
                size = threads.size
            return size + model.fit(X[:1000], X[:1000, 0] > 0).predict_proba(X)

        expected, parent = work(), os.getpid()
        for module, kernel in (_kernels, "train"), (_kernels.tiles, "propagate"):
            real, entered, forked = getattr(module, kernel), threading.Event(), threading.Event()

            def held(*arguments):
                if os.getpid() == parent:
                    entered.set()
                    forked.wait()
                return real(*arguments)

            setattr(module, kernel, held)
            busy = threading.Thread(target=work)
            busy.start()
            entered.wait()
            if (child := os.fork()) == 0:
                signal.alarm(60)  # ends a child that hangs
                os._exit(0 if np.array_equal(work(), expected) else 1)
            forked.set()
            busy.join()
            setattr(module, kernel, real)
            print(os.waitpid(child, 0)[1])
    """
    assert run_python(script).split() == ["0", "0"]
