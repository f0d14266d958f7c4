"""A link as arithmetic on the sums, which a target only has to spell."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from rulekit.model.sums import MAX_EXPONENT, Link

_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}


class Arithmetic(NamedTuple):
    """A "number" has a double, and a "sum" its position. "clip" takes a value, its least and its greatest."""

    op: Literal["number", "sum", "+", "-", "*", "/", "exp", "clip"]
    args: tuple[Any, ...]

    def infix(
        self, sums: Sequence[str], number: Callable[[float], str], exp: str, clip: str, product: str = "{}"
    ) -> str:
        """`sums` stand as they are, so each is a name or has brackets. The other texts are patterns.

        `product` goes round each product, where a compiler might fuse it with an addition.
        """
        if self.op == "number":
            return number(self.args[0])
        if self.op == "sum":
            return str(sums[self.args[0]])
        parts = [part.infix(sums, number, exp, clip, product) for part in self.args]
        if self.op not in _PRECEDENCE:
            return (exp if self.op == "exp" else clip).format(*parts)
        for at, part in enumerate(self.args):
            # Doubles are not associative, so an equal operator needs brackets anywhere but on the left.
            if part.op in _PRECEDENCE and _PRECEDENCE[part.op] < _PRECEDENCE[self.op] + (at > 0):
                parts[at] = f"({parts[at]})"
        return (product if self.op == "*" else "{}").format(f" {self.op} ".join(parts))

    def walk(self) -> list["Arithmetic"]:
        """This step and all those under it."""
        return [self, *(step for part in self.args if isinstance(part, Arithmetic) for step in part.walk())]


def link_of(link: Link, ranges: Sequence[tuple[float, float]], position: int, complement: bool) -> Arithmetic:
    """The link's value for the sum at `position` or, with `complement`, one minus that.

    `ranges` has the least and the greatest value of each sum. An exponent is clipped only where they let it
    grow so far that an engine would raise an error.
    """
    reach = [max(abs(link.offset + link.scale * end) for end in ends) for ends in ranges]
    is_whole = isinstance(ranges[position][0], int)
    linear = _linear(link.offset, link.scale, position, is_whole)
    if link.name == "exp":
        return _exp(linear, reach[position])
    if link.name == "logistic":
        odds_against = _exp(_linear(-link.offset, -link.scale, position, is_whole), reach[position])
        value = _share([odds_against])
    elif link.name == "softmax":
        others = {at: _linear(link.offset, link.scale, at, is_whole) for at in range(len(ranges))}
        del others[position]
        gaps = {at: Arithmetic("-", (other, linear)) for at, other in others.items()}
        value = _share([_exp(gap, reach[at] + reach[position]) for at, gap in gaps.items()])
    else:
        value = linear
    return Arithmetic("-", (_number(1.0), value)) if complement else value


def _linear(offset: float, scale: float, position: int, is_whole: bool) -> Arithmetic:
    value = Arithmetic("sum", (position,))
    if scale != 1 or is_whole:  # the product also turns whole points into a double
        value = Arithmetic("*", (_number(scale), value))
    return Arithmetic("+", (_number(offset), value)) if offset else value


def _exp(exponent: Arithmetic, reach: float) -> Arithmetic:
    if reach > MAX_EXPONENT:
        exponent = Arithmetic("clip", (exponent, _number(-MAX_EXPONENT), _number(MAX_EXPONENT)))
    return Arithmetic("exp", (exponent,))


def _share(odds_against: list[Arithmetic]) -> Arithmetic:
    total = _number(1.0)
    for odds in odds_against:
        total = Arithmetic("+", (total, odds))
    return Arithmetic("/", (_number(1.0), total))


def _number(value: float) -> Arithmetic:
    return Arithmetic("number", (value,))
