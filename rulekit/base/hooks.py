"""The hooks that a plugin implements. They only hand over objects; none runs while a tree grows."""

from collections.abc import Iterable

import pluggy

hookimpl = pluggy.HookimplMarker("rulekit")
_hookspec = pluggy.HookspecMarker("rulekit")


@_hookspec
def rulekit_learners() -> Iterable[object]:
    """`Learner`s: ways to make a model from a table."""
    return ()


@_hookspec
def rulekit_importers() -> Iterable[object]:
    """`Importer`s: ways to read another tool's model."""
    return ()


@_hookspec
def rulekit_criteria() -> Iterable[object]:
    """Split criteria: `Criterion` objects or plain functions."""
    return ()


@_hookspec
def rulekit_algorithms() -> Iterable[object]:
    """`Algorithm`s: named bundles of a criterion, a split shape, a pruner and defaults."""
    return ()


@_hookspec
def rulekit_pruners() -> Iterable[object]:
    """`Pruner`s: ways to cut a grown tree back."""
    return ()


@_hookspec
def rulekit_targets() -> Iterable[object]:
    """`Target`s: languages and formats to export to."""
    return ()


@_hookspec
def rulekit_dialects() -> Iterable[object]:
    """`Dialect`s: SQL engines to export to."""
    return ()
