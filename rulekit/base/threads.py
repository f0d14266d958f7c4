"""Run independent jobs on all cores, and know whether Polars' own threads are alive."""

import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import attrs
import polars as pl

from rulekit.base.errors import RulekitError

Job = TypeVar("Job")
Result = TypeVar("Result")

_IMPORTED_IN = os.getpid()
_FORKED_WITHOUT_EXEC = 0x40  # among the flags that Linux shows for a process
_SECONDS_TO_ANSWER = 3  # the trial query takes milliseconds


@attrs.frozen
class Workers:
    _pool: ThreadPoolExecutor | None = None

    def map(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
        """Results in the order of the jobs, so that nothing depends on the number of threads."""
        if self._pool is None or len(jobs) < 2:
            return [work(job) for job in jobs]
        return list(self._pool.map(work, jobs))


def default_threads() -> int:
    """As many as Polars uses, within the limits that job schedulers set for their workers."""
    limits = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    return max(min([pl.thread_pool_size(), *(int(limit) for limit in limits if limit.isdecimal())]), 1)


@contextmanager
def workers(threads: int | None = None) -> Iterator[Workers]:
    """A pool that lives for one call, so that none is shared between callers or crosses a fork."""
    threads = threads or default_threads()
    if threads == 1:
        yield Workers()
        return
    pool = ThreadPoolExecutor(threads, thread_name_prefix="rulekit")
    try:
        yield Workers(pool)
    finally:
        pool.shutdown(cancel_futures=True)


def need_polars_threads(work: str) -> None:
    """Refuse `work` where Polars would wait for ever: its threads, once started, do not survive a fork."""
    if not _polars_answered(os.getpid()).is_set():
        raise RulekitError(
            f"{work} needs Polars' threads, which did not survive the fork that made this process. "
            "Start workers with multiprocessing.get_context('spawn'), or use threads."
        )


@functools.cache
def _polars_answered(process: int) -> threading.Event:
    """Nothing tells whether the parent had started the threads, so a forked process tries a query."""
    answered = threading.Event()

    def query() -> None:
        pl.scan_csv(b"a\n2\n1\n").sort("a").collect(engine="streaming")
        answered.set()

    if process != _IMPORTED_IN or _forked_before_import():
        threading.Thread(target=query, daemon=True).start()
        answered.wait(_SECONDS_TO_ANSWER)
    else:
        answered.set()
    return answered


def _forked_before_import() -> bool:
    with suppress(OSError):
        flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
        return bool(int(flags) & _FORKED_WITHOUT_EXEC)
    multiprocessing = sys.modules.get("multiprocessing")
    return bool(multiprocessing and multiprocessing.parent_process())
