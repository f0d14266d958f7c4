"""Java: one class, for Java 8 or later."""

from typing import Any

from rulekit import Column, Model, RulekitError, Target

from .harness import Harness, Toolchain
from .source import ClassOptions, Syntax, pascal_case, utf16_escape

_RESERVED = """
    abstract assert boolean break byte case catch char class const continue default do double else enum
    extends false final finally float for goto if implements import instanceof int interface long native new
    null package private protected public return short static strictfp super switch synchronized this throw
    throws transient true try void volatile while
""".split()  # noqa: SIM905
_CLASSES_USED = """
    ArrayList BigDecimal BigInteger Boolean Double Instant List LocalDate LocalDateTime Long Math Row String
    Values Integer Trees java permits record sealed var yield
""".split()  # noqa: SIM905
_MOST_COLUMNS = 2000  # one constructor copies them all, and a method holds 65,535 bytes
_LONGEST_TEXT = 65_535 // 3  # UTF-16 units, each of which takes up to three bytes of a class file


def _fits(value: Any, _column: Column) -> bool:
    return not isinstance(value, str) or len(value.encode("utf-16-be")) // 2 <= _LONGEST_TEXT


def _ascii(text: str) -> str:
    """Before Java 18, the locale decides how source is read."""
    return text if text.isascii() else "".join(c if c.isascii() else utf16_escape(c) for c in text)


_JAVA = Syntax(
    name="java",
    title="Java",
    reserved=_RESERVED,
    join=lambda words: words[0] + pascal_case(words[1:]),
    escape=utf16_escape,
    fits=_fits,
    walks=True,
    has_huge_integers=True,
)
_HARNESS = Harness(
    _JAVA,
    "code/{class_name}.java",
    "Runner$.java",
    {"package": r"^package ([\w.]+);", "class_name": r"^public (?:final )?class (\w+)"},
    [
        Toolchain(
            "javac -J-XX:TieredStopAtLevel=1 -Xlint -d . code/{class_name}.java Runner$.java",
            "java -XX:TieredStopAtLevel=1 -cp . Runner$",
        )
    ],
    "a JDK, with `javac` and `java`",
)


def _write(model: Model, options: ClassOptions) -> str:
    _JAVA.check_name(options.class_name, "class_name", _CLASSES_USED)
    if options.package is not None:
        _JAVA.check_name(options.package, "package", dotted=True)
    if len(model.inputs) > _MOST_COLUMNS:
        raise RulekitError(f"A Java row has at most {_MOST_COLUMNS:,} columns. Fit on fewer.")
    return _ascii(_JAVA.write(model, options))


TARGET = Target(
    "java",
    _write,
    "A Java class with no dependencies.",
    ClassOptions,
    (".java",),
    _HARNESS.run,
    check_setting=_HARNESS.warnings,
    stem_option="class_name",
)
