"""Version numbers, which pass for decimals until 1.10 follows 1.9."""

import re
from collections.abc import Collection

_VERSION = re.compile(r"[0-9]{1,4}(\.(0|[1-9][0-9]?))?")  # never 1.05
_PADDED = re.compile(r".*\.[4-9]0")  # 1.50 is an amount, since few versions get so far
_MOST_VERSIONS = 50  # at the top of a file. More distinct values are measurements, and get no second look


def merged_versions(values: Collection[str]) -> tuple[str, str] | None:
    """Two versions that would become one number, or change their order, such as 1.1 and 1.10."""
    if not _have_the_shape(values):
        return None
    known = set(values)
    for value in sorted(known):
        major, _, minor = value.partition(".")
        earlier = {"10": ("1", "9"), "20": ("2",), "30": ("3",)}.get(minor, ())
        for other in (f"{major}.{number}" for number in earlier):
            if other in known:
                return other, value
    return None


def may_be_versions(head: Collection[str]) -> bool:
    """Whether the distinct values of the first rows call for a look at every spelling in the column."""
    if len(head) > _MOST_VERSIONS:
        return merged_versions(head) is not None
    return _have_the_shape(head) and any("." in value for value in head)


def _have_the_shape(values: Collection[str]) -> bool:
    return all(_VERSION.fullmatch(value) and not _PADDED.fullmatch(value) for value in values)
