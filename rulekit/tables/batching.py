"""Run a streaming query so that it gives every row, or raises."""

import queue
import sys
import threading
from collections.abc import Iterator

import polars as pl


def batches(rows: pl.DataFrame | pl.LazyFrame, size: int | None = None) -> Iterator[pl.DataFrame]:
    """Not `collect_batches`, which ends as if all were well when a reader panics on a damaged file."""
    if isinstance(rows, pl.DataFrame):
        yield rows
        return
    handed: queue.SimpleQueue[pl.DataFrame | BaseException | None] = queue.SimpleQueue()
    taken, abandoned = threading.Semaphore(0), threading.Event()

    def hand_over(batch: pl.DataFrame) -> bool:
        if not abandoned.is_set():
            handed.put(batch)
            taken.acquire()
        return abandoned.is_set()

    def query() -> None:
        try:
            rows.sink_batches(hand_over, chunk_size=size, engine="streaming", lazy=False)
            handed.put(None)
        except BaseException as error:
            handed.put(error)

    thread = threading.Thread(target=query, name="rulekit-batches", daemon=True)
    thread.start()
    try:
        while isinstance(item := handed.get(), pl.DataFrame):
            taken.release()
            yield item
        if item is not None:
            raise item
    finally:
        abandoned.set()
        taken.release()
        if not sys.is_finalizing():
            thread.join()
