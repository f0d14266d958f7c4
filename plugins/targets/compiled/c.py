"""C: one file, for C99 or later."""

import math
from typing import Any

import attrs

from rulekit import Column, Model, RulekitError, Target, option
from rulekit.compiler import CodeOptions

from .harness import Harness, Toolchain
from .source import Syntax
from .values import INT64, units

# Those of C++ too, which may include the declarations, and the macros of common headers and compilers.
_RESERVED = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t
    class co_await co_return co_yield compl complex concept const const_cast consteval constexpr constinit
    continue decltype default delete do double dynamic_cast else enum errno explicit export extern false far
    float for friend goto i386 if imaginary inline int int64_t linux long math_errhandling mutable namespace
    near new noexcept noreturn not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast stderr
    stdin stdout struct sun switch template this thread_local throw true try typedef typeid typename typeof
    typeof_unqual uint64_t union unix unsigned using virtual void volatile wchar_t while xor xor_eq
""".split()  # noqa: SIM905


@attrs.frozen
class PrefixOptions(CodeOptions):
    prefix: str = option("model", help="What the public names of C code start with.")


def _fits(value: Any, column: Column) -> bool:
    if column.kind == "decimal":
        return INT64.start <= units(value, column) < INT64.stop - 1
    return not (isinstance(value, str) and "\0" in value)


def _whole(value: Any, column: Column, sign: str) -> int:
    """The whole number of units that compares as the value does."""
    count = units(value, column)
    if sign == "==" and count != int(count):
        raise RulekitError(f"No value of {column.name!r} equals {value}, which has more places. Round it.")
    return math.ceil(count) if sign in ("<", ">=") else math.floor(count)


_C = Syntax(
    name="c",
    title="C",
    reserved=_RESERVED,
    join="_".join,
    escape=lambda char: "".join(f"\\{byte:03o}" for byte in char.encode()),
    fits=_fits,
    walks=True,
    helpers={"whole": _whole},
)
_HARNESS = Harness(
    _C,
    "model.c",
    "runner.c",
    {"prefix": r"^\} (\w+)_row;"},
    [
        Toolchain(f"{compiler} -std=c99 -Wall -Wextra -o runner.exe runner.c model.c -lm", "./runner.exe")
        for compiler in ("cc", "gcc", "clang")
    ],
    "a compiler named `cc`, `gcc` or `clang`",
)


def _write(model: Model, options: PrefixOptions) -> str:
    _C.check_name(options.prefix, "prefix")
    for column in model.inputs.values():
        if 10 ** (column.scale or 0) not in INT64:
            raise RulekitError(
                f"C counts a decimal's last places in 64 bits, which cannot hold even 1 in {column.name!r}. "
                "Fit on that column with fewer places, or choose another target."
            )
    return _C.write(model, options)


TARGET = Target(
    "c",
    _write,
    "A C file that needs only the standard library.",
    PrefixOptions,
    (".c",),
    _HARNESS.run,
    lambda value, _options: not (isinstance(value, str) and "\0" in value),
    _HARNESS.warnings,
)
