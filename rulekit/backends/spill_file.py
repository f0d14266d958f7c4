"""Arrays kept in a temporary file, which has no name and so cannot outlive the process."""

import mmap
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from rulekit.base.atomic import discard, temporary_file, temporary_file_error


class SpillFile:
    def __init__(self) -> None:
        with _needing_room():
            self.file = temporary_file()
        self._end = 0
        self.close = weakref.finalize(self, discard, self.file)

    def put(self, array: NDArray[Any]) -> "Stored":
        stored = Stored(self, self._end, array.dtype, array.shape)
        if array.size:
            with _needing_room():
                self.file.seek(self._end)
                self.file.write(np.ascontiguousarray(array).data)
                self.file.flush()
            self._end += array.nbytes + -array.nbytes % mmap.ALLOCATIONGRANULARITY
        return stored


@attrs.frozen(eq=False)
class Stored:
    spill: SpillFile
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    def __call__(self) -> NDArray[Any]:
        """The array. Only the pages that are touched take memory, and only while it lives."""
        if not all(self.shape):
            return np.empty(self.shape, self.dtype)
        size = int(np.prod(self.shape)) * self.dtype.itemsize
        pages = mmap.mmap(self.spill.file.fileno(), size, access=mmap.ACCESS_COPY, offset=self.offset)
        return np.frombuffer(pages, self.dtype).reshape(self.shape)


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise temporary_file_error(error.strerror) from error
