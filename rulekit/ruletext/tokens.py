"""Cut rule text into tokens that know where they stand."""

import json
import re
from collections.abc import Callable, Iterator
from typing import TypeVar

import attrs

from rulekit.base.errors import RulekitError
from rulekit.model.spelling import KEYWORDS, WORD

T = TypeVar("T")

_TOKEN = re.compile(
    rf"""(?P<skip>\s+|\#[^\n]*)
    |(?P<date>[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}(?:[T ][0-9]{{2}}:[0-9:.]+(?:Z|[+-][0-9:]+)?)?)
    |(?P<number>[-+]?(?>[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{{1,3}})?(?!\w))
    |(?P<quoted>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\n]|'')*+')
    |(?P<word>{WORD})
    |(?P<sign><=|>=|<>|!=|==|[<>=()\[\],:*+%])""",
    re.VERBOSE,
)
# What a word processor makes of the signs, and people paste into a rule.
_TYPESET = {"\u201c": '"', "\u201d": '"', "\u2018": "'", "\u2264": "<=", "\u2265": ">=", "\u2260": "!="}
_SYNONYMS = {"==": "=", "<>": "!=", "NULL": "MISSING"}


@attrs.frozen
class Token:
    kind: str  # date, number, quoted, word, keyword, sign or end
    text: str  # without quotes and escapes
    source: str
    offset: int

    @property
    def key(self) -> str:
        """What the grammar calls a word or a sign, in whatever case it was written."""
        key = self.text.upper() if self.kind in ("word", "keyword", "sign") else ""
        return _SYNONYMS.get(key, key)

    @property
    def shown(self) -> str:
        return "the end of the text" if self.kind == "end" else repr(self.text[:40])

    @property
    def line(self) -> int:
        return self.source.count("\n", 0, self.offset) + 1

    def error(self, message: str) -> RulekitError:
        column = self.offset - self.source.rfind("\n", 0, self.offset)
        return RulekitError(f"Line {self.line}, column {column}: {message}")


class Tokens:
    """The tokens of a text, taken one at a time."""

    def __init__(self, text: str) -> None:
        self._left = [Token("end", "", text, len(text.rstrip())), *reversed(list(_scan(text)))]

    def peek(self, ahead: int = 0) -> Token:
        return self._left[max(len(self._left) - 1 - ahead, 0)]

    def accept(self, *keys: str) -> bool:
        """Take the next tokens if they are these, in this order."""
        if any(self.peek(ahead).key != key for ahead, key in enumerate(keys)):
            return False
        del self._left[-len(keys) :]
        return True

    def expect(self, key: str, wanted: str = "") -> None:
        if not self.accept(key):
            raise self.unexpected(wanted or repr(key))

    def take(self, wanted: str, *kinds: str) -> Token:
        if self.peek().kind not in kinds:
            raise self.unexpected(wanted)
        return self._left.pop()

    def name(self) -> Token:
        return self.take("a column's name", "word", "quoted")

    def number(self) -> Token:
        return self.take("a number", "number")

    def value(self) -> Token:
        boolean = ["keyword"] if self.peek().key in ("TRUE", "FALSE") else []
        return self.take("a value", "number", "quoted", "date", "word", *boolean)

    def values(self) -> list[Token]:
        """A list in brackets."""
        self.expect("(")
        values = self.several(Tokens.value)
        self.expect(")", "',' or ')'")
        return values

    def several(self, read: Callable[["Tokens"], T], separator: str = ",") -> list[T]:
        items = [read(self)]
        while self.accept(separator):
            items.append(read(self))
        return items

    def unexpected(self, wanted: str) -> RulekitError:
        found = self.peek()
        return found.error(f"expected {wanted}, but found {found.shown}.")


def _scan(text: str) -> Iterator[Token]:
    offset = 0
    while offset < len(text):
        match = _TOKEN.match(text, offset)
        if match is None:
            stray = Token("sign", text[offset], text, offset)
            if stray.text in "\"'":
                raise stray.error("this quote is not closed on its line.")
            if stray.text in _TYPESET:
                raise stray.error(f"write {_TYPESET[stray.text]} in place of {stray.text}.")
            raise stray.error(
                f"cannot read what starts at {stray.shown}. If it is a name or text, put it in double quotes."
            )
        token = Token(match.lastgroup or "", match[0], text, offset)
        if token.kind == "quoted":
            yield attrs.evolve(token, text=_unquoted(token))
        elif token.kind != "skip":
            yield attrs.evolve(token, kind="keyword") if token.text.upper() in KEYWORDS else token
        offset = match.end()


def _unquoted(token: Token) -> str:
    try:
        double = token.text[0] == '"'
        text: str = json.loads(token.text, strict=False) if double else token.text[1:-1].replace("''", "'")
        text.encode()  # half of a surrogate pair is not text
    except ValueError:
        raise token.error(r"this text holds a bad escape. Write \\ for a backslash.") from None
    return text
