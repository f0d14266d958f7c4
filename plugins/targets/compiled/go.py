"""Go: one file, which is a package."""

from rulekit import Model, Target

from .harness import Harness, Toolchain
from .source import PackageOptions, Syntax, pascal_case

_RESERVED = """
    break case chan const continue default defer else fallthrough for func go goto if import interface main
    map package range return select struct switch type var
""".split()  # noqa: SIM905

_GO = Syntax(
    name="go",
    title="Go",
    reserved=_RESERVED,
    join=pascal_case,
    escape=lambda char: char if char.isprintable() else f"\\U{ord(char):08x}",
)
_HARNESS = Harness(
    _GO,
    "model/model.go",
    "runner.go",
    {},
    [
        Toolchain(
            "go build -trimpath -o runner.exe runner.go",
            "./runner.exe",
            (("go.mod", "runners/go_module.jinja"),),
            (("GOWORK", "off"), ("GOFLAGS", "")),
        )
    ],
    "`go`",
)


def _write(model: Model, options: PackageOptions) -> str:
    if options.package is not None:
        _GO.check_name(options.package, "package")
    return _GO.write(model, options)


TARGET = Target(
    "go", _write, "A Go package that needs only the standard library.", PackageOptions, (".go",), _HARNESS.run
)
