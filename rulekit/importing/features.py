"""What another library's trees read, as a function of one column of the raw table."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from rulekit.base.errors import RulekitError

Step = Callable[[NDArray[np.float64]], NDArray[Any]]  # never decreasing, and NaN stays NaN

_LAST_FLOAT = int(np.array(np.finfo(np.float64).max).view(np.int64))
_LAST_INTEGER = 2**63 - 1


def cannot_import(what: str) -> RulekitError:
    """The refusal of something that rulekit cannot reproduce."""
    return RulekitError(
        f"Cannot import {what} exactly. Use `rulekit.distil` to learn short rules that imitate the model."
    )


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float | np.floating) and math.isnan(value))


def to_float32(values: NDArray[np.float64]) -> NDArray[np.float32]:
    return values.astype(np.float32)


class Override(NamedTuple):
    """The raw values above `low` and up to `high` give `output`, whatever the steps would make of them."""

    low: float
    high: float
    output: Any


@attrs.frozen(eq=False)
class Categorical:
    """A feature that has an output for each value that it names, and one for all others."""

    column: str
    outputs: Mapping[Any, Any]
    unseen: Any
    missing: Any
    dtype: Any = np.float64  # in which the library holds it

    def recoded(self, code: Callable[[Any], Any]) -> Self:
        outputs = {value: code(output) for value, output in self.outputs.items()}
        return attrs.evolve(self, outputs=outputs, unseen=code(self.unseen), missing=code(self.missing))

    def through(self, step: Step) -> Self:
        *outputs, unseen, missing = _stepped([*self.outputs.values(), self.unseen, self.missing], step)
        named = dict(zip(self.outputs, outputs, strict=True))
        return attrs.evolve(self, outputs=named, unseen=unseen, missing=missing)

    def replaced(self, old: Any, new: Any) -> Self:
        return self.recoded(lambda output: new if _same(output, old) else output)

    def encoded(self, codes: Mapping[Any, Any], unseen: Any, missing: Any) -> "Categorical":
        """After an encoder, which has a code for each category, for any other value and for a missing one."""
        return self.recoded(lambda output: missing if is_missing(output) else codes.get(output, unseen))


@attrs.frozen(eq=False)
class Numeric:
    """A feature that keeps its column's order. With no steps it is the column itself, which may be text."""

    column: str
    whole: bool = False  # whether the column holds integers
    steps: tuple[Step, ...] = ()
    missing: Any = math.nan
    overrides: tuple[Override, ...] = ()
    codes: Mapping[Any, Any] = attrs.Factory(dict)  # single raw values, such as -999, with their outputs
    dtype: Any = np.float64

    def through(self, step: Step) -> Self:
        return attrs.evolve(self._recoded(lambda outputs: _stepped(outputs, step)), steps=(*self.steps, step))

    def replaced(self, old: Any, new: Any) -> Self:
        """With `new` wherever the output was `old`, which may be NaN."""
        changed = self._recoded(lambda outputs: [new if _same(each, old) else each for each in outputs])
        if is_missing(old):
            return changed
        if not self.steps:
            return attrs.evolve(changed, codes={old: new, **changed.codes})
        low, high = self.last_at_most([math.nextafter(old, -math.inf), old])
        if low == high:
            return changed
        if high == (low + 1 if self.whole else math.nextafter(low, math.inf)):
            return attrs.evolve(changed, codes={high: new, **changed.codes})
        return attrs.evolve(changed, overrides=(*changed.overrides, Override(low, high, new)))

    def encoded(self, codes: Mapping[Any, Any], unseen: Any, missing: Any) -> Categorical:
        if self.steps:
            raise cannot_import(f"categories that are made of scaled values of {self.column!r}")
        itself = {**{value: value for value in codes}, **self.codes}
        return Categorical(self.column, itself, object(), self.missing).encoded(codes, unseen, missing)

    def as_boolean(self) -> Categorical:
        outputs = {}
        for value in (False, True):
            inside = (each.output for each in self.overrides if each.low < value <= each.high)
            outputs[value] = self.codes.get(value, next(inside, self._outputs(np.array([float(value)]))[0]))
        return Categorical(self.column, outputs, outputs[False], self.missing)

    def last_at_most(self, limits: Iterable[float]) -> list[Any]:
        """For each limit, the greatest raw value that the steps leave at or below it.

        Bisection runs the steps themselves, so it meets each of their roundings. The answer is infinite if
        no value passes, or all do.
        """
        bounds = np.array(list(limits), np.float64)
        last = _LAST_INTEGER if self.whole else _LAST_FLOAT
        low, high = np.full(len(bounds), -last), np.full(len(bounds), last)

        def passes(ranks: NDArray[np.int64]) -> NDArray[np.bool_]:
            return self._outputs(ranks.astype(np.float64) if self.whole else _floats(ranks)) <= bounds

        some, every = passes(low).tolist(), passes(high).tolist()
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)  # the mean, without overflow
            passed = passes(middle)
            low, high = np.where(passed, middle, low), np.where(passed, high, middle)
        found = (low if self.whole else _floats(low)).tolist()
        return [
            math.inf if all_pass else value if any_passes else -math.inf
            for value, any_passes, all_pass in zip(found, some, every, strict=True)
        ]

    def _outputs(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        for step in self.steps:
            values = np.asarray(step(values), np.float64)
        return values

    def _recoded(self, recode: Callable[[list[Any]], list[Any]]) -> Self:
        missing, *outputs = recode([self.missing, *self.codes.values(), *(e.output for e in self.overrides)])
        ranges = zip(self.overrides, outputs[len(self.codes) :], strict=True)
        return attrs.evolve(
            self,
            missing=missing,
            codes=dict(zip(self.codes, outputs, strict=False)),
            overrides=tuple(each._replace(output=output) for each, output in ranges),
        )


Feature = Numeric | Categorical


def _same(one: Any, other: Any) -> bool:
    return is_missing(one) if is_missing(other) else bool(one == other)


def _stepped(outputs: list[Any], step: Step) -> list[Any]:
    """Some steps reject NaN, so none is given one."""
    values = np.array(outputs, np.float64)
    if (present := ~np.isnan(values)).any():
        values[present] = step(values[present])
    return list(values.tolist())


def _floats(ranks: NDArray[np.int64]) -> NDArray[np.float64]:
    """The doubles in order, counted from zero in both directions."""
    floats: NDArray[np.float64] = np.copysign(np.abs(ranks).view(np.float64), ranks)
    return floats
