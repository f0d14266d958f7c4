"""The hooks that a plugin implements. They only hand over objects; none runs while a tree grows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from rulekit import Algorithm, Criterion, Dialect, Pruner, Target
    from rulekit.engine.criterion import Score

hookimpl = pluggy.HookimplMarker("rulekit")
_hookspec = pluggy.HookspecMarker("rulekit")


@_hookspec
def rulekit_criteria() -> Iterable[Criterion | Score]:
    """Split criteria: `Criterion` objects or plain functions."""
    return ()


@_hookspec
def rulekit_algorithms() -> Iterable[Algorithm]:
    """Named bundles of a criterion, a split shape, a pruner and defaults."""
    return ()


@_hookspec
def rulekit_pruners() -> Iterable[Pruner]:
    """Ways to cut a grown tree back."""
    return ()


@_hookspec
def rulekit_targets() -> Iterable[Target]:
    """Languages and formats to export to."""
    return ()


@_hookspec
def rulekit_dialects() -> Iterable[Dialect]:
    """SQL engines to export to."""
    return ()
