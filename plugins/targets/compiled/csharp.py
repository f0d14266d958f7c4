"""C#: one static class, for .NET or Mono."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

from rulekit import Model, Target

from .harness import Harness, Toolchain
from .source import ClassOptions, Syntax, pascal_case, utf16_escape

# The keywords, and the names that a member of the row would hide.
_RESERVED = """
    abstract as base bool break byte case catch char checked class const continue decimal default delegate do
    double else enum event explicit extern false finally fixed float for foreach goto if implicit in int
    interface internal is lock long namespace new null object operator out override params private protected
    public readonly ref return sbyte sealed short sizeof stackalloc static string struct switch this throw
    true try typeof uint ulong unchecked unsafe ushort using virtual void volatile while
    Equals Finalize GetHashCode GetType MemberwiseClone ReferenceEquals Row ToString Values
""".split()  # noqa: SIM905
_NAMES_USED = ("Array", "DateTime", "DateTimeOffset", "Math", "Predict", "System", "TimeSpan")
_DECIMAL_PLACES, _DECIMAL_BITS = 28, 96
_SAFE_ERROR = Fraction(15, 32)  # of the gap between doubles; 17 digits are always within it


def _fits(value: Any, _context: object) -> bool:
    if not isinstance(value, Decimal):
        return True
    whole, _, places = f"{value:f}".partition(".")
    places = places.rstrip("0")
    return len(places) <= _DECIMAL_PLACES and int(whole + places).bit_length() <= _DECIMAL_BITS


def _numeral(value: float) -> str:
    """Mono's compiler misreads a numeral that lies nearly halfway between two doubles."""
    gap = Fraction(math.ulp(math.nextafter(value, 0)))
    is_clear = abs(Fraction(repr(value)) - Fraction(value)) <= _SAFE_ERROR * gap
    return repr(value) if is_clear else f"{value:.16e}"


_CSHARP = Syntax(
    name="csharp",
    title="C#",
    reserved=_RESERVED,
    join=pascal_case,
    escape=utf16_escape,
    fits=_fits,
    numeral=_numeral,
)
_HARNESS = Harness(
    _CSHARP,
    "Model.cs",
    "Runner.cs",
    {"package": r"^namespace ([\w.]+)", "class_name": r"^ *public static class (\w+)"},
    [
        Toolchain("mcs -warn:4 -out:runner.exe Model.cs Runner.cs", "mono runner.exe"),
        Toolchain(
            "dotnet build --nologo --verbosity quiet --output out -nodeReuse:false runner.csproj",
            "dotnet out/runner.dll",
            (("runner.csproj", "runners/csharp_project.jinja"),),
            (("DOTNET_CLI_TELEMETRY_OPTOUT", "1"), ("DOTNET_NOLOGO", "1")),
        ),
    ],
    "the .NET SDK (`dotnet`), or Mono (`mcs` and `mono`)",
)


def _write(model: Model, options: ClassOptions) -> str:
    _CSHARP.check_name(options.class_name, "class_name", _NAMES_USED)
    if options.package is not None:
        _CSHARP.check_name(options.package, "package", _NAMES_USED, dotted=True)
    return _CSHARP.write(model, options)


TARGET = Target(
    "csharp",
    _write,
    "A C# class with no dependencies.",
    ClassOptions,
    (".cs",),
    _HARNESS.run,
    _fits,
    _HARNESS.warnings,
)
