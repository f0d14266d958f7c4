"""Tables of other libraries and of higher layers, described by their shape so that none is imported."""

from typing import Any, Protocol


class Frame(Protocol):
    """A Polars or pandas frame, a LazyFrame or an Arrow table."""

    @property
    def columns(self) -> Any: ...


class InDatabase(Protocol):
    """A `SqlTable`."""

    @property
    def connection(self) -> Any: ...


class NotLoaded(Protocol):
    """A `LargeTable`."""

    @property
    def schema(self) -> Any: ...
