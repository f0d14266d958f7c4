"""What the template of a compiled language is given."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from typing import Any

import attrs

from rulekit import Column, Model, RulekitError, option
from rulekit.compiler import (
    SET_FUNCTION_SIZE,
    CodeOptions,
    Functions,
    Junction,
    Language,
    Test,
    code_context,
    in_utc,
    lower,
    renamed,
    render,
)

from .values import INT64, UINT64, type_of

_LANGUAGE = Language(nan_for_missing=("float",), set_size=lambda _column, _values: SET_FUNCTION_SIZE)
_RANGES = {"integer": INT64, "unsigned": UINT64}
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_LONGEST_NAME = 60  # of a field, before its number; C need not tell longer ones apart


@attrs.frozen
class PackageOptions(CodeOptions):
    package: str | None = option(None, help="The package of Java or Go code, or the namespace of C# code.")


@attrs.frozen
class ClassOptions(PackageOptions):
    class_name: str = option("Model", help="The class of Java or C# code. A Java file's name sets it.")


@attrs.frozen(kw_only=True)
class Syntax:
    """`name` is that of the target, of its template and of its runner."""

    name: str
    title: str
    reserved: Collection[str]  # no field gets one of these names
    join: Callable[[list[str]], str]  # makes a field's name of words in lower case
    escape: Callable[[str], str]  # for a character of text that is not printable ASCII
    fits: Callable[[Any, Column], bool] = lambda _value, _column: True  # whether a constant can be written
    numeral: Callable[[float], str] = repr  # of a double or an integer
    has_huge_integers: bool = False
    walks: bool = False  # whether the template can walk a table of nodes
    helpers: dict[str, Any] = attrs.Factory(dict)  # for the template

    def write(self, model: Model, options: CodeOptions) -> str:
        program = lower(model, options)
        row = self.row(model, options)
        self._check([*row["columns"], program.result], program.constants + program.answers)
        return render(
            f"{self.name}.jinja",
            model=model,
            options=options,
            functions=Functions(program, _LANGUAGE, self.walks),
            condition=_condition,
            quoted=self._quoted,
            numeral=self.numeral,
            in_utc=in_utc,
            **code_context(program, _LANGUAGE) | row,
        )

    def row(self, model: Model, options: CodeOptions) -> dict[str, Any]:
        """The row has every input of the model, so that it is the same for each output."""
        named = renamed(model, options)
        columns = [named[name] for name in model.inputs]
        return {"columns": columns, "fields": self._fields(columns), "type_of": type_of, **self.helpers}

    def holds_value(self, value: Any, column: Column) -> bool:
        bounds = _RANGES.get(type_of(column))
        return (bounds is None or int(value) in bounds) and self.fits(value, column)

    def check_name(self, name: str, key: str, taken: Collection[str] = (), dotted: bool = False) -> None:
        for part in name.split(".") if dotted else [name]:
            if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", part) or part in self.reserved or part in taken:
                raise RulekitError(
                    f"The {self.title} code cannot be named {name!r}. Set `{key}` to letters, digits and "
                    "underscores that are not a word of the language or of the code."
                )

    def _fields(self, columns: Sequence[Column]) -> dict[str, str]:
        """Names in ASCII, which every compiler reads."""
        taken, fields = set(self.reserved), {}
        for column in columns:
            plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", column.name))
            plain = re.sub("(?<=[a-z])(?=[A-Z])", " ", plain)[:_LONGEST_NAME]
            words = [word.lower() for word in re.findall("[A-Za-z0-9]+", plain)]
            if not words or words[0][0].isdigit():
                words.insert(0, "column")
            name, number = self.join(words), 1
            while name in taken:
                number += 1
                name = self.join([*words, str(number)])
            taken.add(name)
            fields[column.name] = name
        return fields

    def _quoted(self, text: str) -> str:
        chars = (_ESCAPES.get(char) or (char if " " <= char <= "~" else self.escape(char)) for char in text)
        return '"' + "".join(chars) + '"'

    def _check(self, columns: Sequence[Column], constants: Sequence[tuple[Any, Column]]) -> None:
        mend = "Fit on that column in another type, or choose another target."
        for column in columns:
            if type_of(column) == "huge" and not self.has_huge_integers:
                raise RulekitError(f"{self.title} has no 128-bit integer for {column.name!r}. {mend}")
        for value, column in constants:
            if not self.holds_value(value, column):
                shown = repr(value[:_LONGEST_NAME]) if isinstance(value, str) else value
                raise RulekitError(f"The type of {column.name!r} in {self.title} cannot hold {shown}. {mend}")


def pascal_case(words: list[str]) -> str:
    return "".join(map(str.capitalize, words))


def utf16_escape(char: str) -> str:
    digits = char.encode("utf-16-be", "surrogatepass").hex()
    return "".join(f"\\u{digits[at : at + 4]}" for at in range(0, len(digits), 4))


def _condition(tests: Sequence[Test], atom: Callable[..., str], space: str) -> str:
    """The tests as text, with no part twice, which `go vet` would report."""

    def parts(formula: Any, op: str) -> list[str]:
        if not isinstance(formula, Junction):
            return [atom(formula)]
        if formula.op != op:
            return [f"({joined(formula)})"]
        return [text for part in formula.parts for text in parts(part, op)]

    def joined(formula: Junction) -> str:
        sign = "&&" if formula.op == "and" else "||"
        return f" {sign}{space}".join(dict.fromkeys(parts(formula, formula.op)))

    formula = _LANGUAGE.formula(*tests)
    return joined(formula) if isinstance(formula, Junction) else atom(formula, alone=True)
