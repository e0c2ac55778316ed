"""How many threads a call uses, and how it stays open to Ctrl-C."""

import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

from shallownet import _core
from shallownet.engine.limits import address_space, cpu_quota

_Result = TypeVar("_Result")

_BYTES_PER_THREAD = 128 << 20  # of address space: a stack, a heap, and room to spare


def count_threads(n_threads: int | None) -> int:
    """Resolve None to all the cores that this process may use."""
    threads = _allowed_cores() if n_threads is None else n_threads
    # OpenMP ends the process if it finds no room for a thread's stack.
    return int(max(min(threads, address_space() / _BYTES_PER_THREAD), 1))


def _allowed_cores() -> float:
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    # joblib sets this in its workers, which would otherwise all wait for one another's cores.
    variable = os.environ.get("OMP_NUM_THREADS", "")
    limits = [int(variable) if variable.isdecimal() else 0, _core.openmp_limit()]
    return min(cores, cpu_quota(), *filter(None, limits))


def parallel(
    n_threads: int | None = None, on_progress: Callable[[float], object] | None = None
) -> _core.Parallel:
    """Settings for a kernel that this thread is about to call.

    The kernel calls `on_progress` about every 50 ms with the fraction done.
    """
    if on_progress is None and threading.current_thread() is threading.main_thread():
        on_progress = _let_signal_handlers_run
    return _core.Parallel(count_threads(n_threads), on_progress)


def _let_signal_handlers_run(fraction: float) -> None:
    """Python runs pending handlers on entering any function."""


def run_interruptibly(work: Callable[[], _Result], cells: float = math.inf) -> _Result:
    """Run a library call that ignores signals. On Ctrl-C it is left to finish unobserved.

    Work on few `cells` of an array ends soon enough by itself.
    """
    if cells < 1 << 22:
        return work()
    results: list[_Result] = []
    errors: list[BaseException] = []

    limit = _core.openmp_limit()

    def run() -> None:
        _core.set_openmp_limit(limit)  # each thread has its own
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join()
    if errors:
        raise errors[0]
    return results[0]


@cache
def _blas_libraries() -> Any:
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_blas_limits: list[Any] = []
_blas_lock = threading.RLock()


@contextmanager
def blas_threads(limit: int) -> Iterator[None]:
    """BLAS's threads go on spinning after a call, and would take the cores from the next kernel.

    The limit is the whole process's, so the last block to end restores it.
    """
    with _blas_lock:
        _blas_limits.append(_blas_libraries().limit(limits=limit))
    try:
        yield
    finally:
        with _blas_lock:
            _blas_limits.pop().restore_original_limits()


def blas_threads_for(multiplications: float) -> AbstractContextManager[None]:
    """On little work, NumPy's and SciPy's threads only wait for one another."""
    return blas_threads(1) if multiplications < 2e9 else nullcontext()
