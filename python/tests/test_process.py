"""Threads, Ctrl-C and fork."""

import multiprocessing
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import make_frame

import wilks


def poisson_fit(frame):
    return wilks.glm("count ~ x + z + region", frame, family="poisson", threads=2)


def test_ctrl_c_from_a_thread_that_runs_during_the_call(frame):
    """The timer can fire only if the call has released the interpreter's lock."""
    fit = poisson_fit(frame)
    timer = threading.Timer(0.2, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    began = time.monotonic()
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        fit.confint("bootstrap", replicates=200_000)
    timer.join()
    signal.signal(signal.SIGINT, previous)
    assert time.monotonic() - began < 20
    assert fit.test("x = 0").tests


def test_threads_share_a_fit(frame):
    fit = poisson_fit(frame)
    with ThreadPoolExecutor(4) as pool:
        intervals = list(pool.map(lambda _: fit.confint("profile"), range(4)))
    assert intervals == [fit.confint("profile")] * 4


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_fits_after_its_parent_used_threads():
    columns = {name: column.to_numpy() for name, column in make_frame(50_000).items()}
    want = poisson_fit(columns).coef
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(poisson_fit, (columns,)).get(60).coef == want
