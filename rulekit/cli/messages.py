"""Show the library's notices and progress on standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rulekit.base.errors import log, progress

_SECONDS_BETWEEN_PROGRESS = 2.0


class _Messages(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._last_shown = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        now = time.monotonic()
        if record.name == progress.name and now - self._last_shown < _SECONDS_BETWEEN_PROGRESS:
            return
        self._last_shown = now
        prefix = "note: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


@contextmanager
def show_messages(level: int) -> Iterator[None]:
    handler, earlier_level = _Messages(), log.level
    log.addHandler(handler)
    log.setLevel(level)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(earlier_level)
