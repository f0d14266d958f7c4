"""The READ declaration: how the model's data was read."""

import re
from collections.abc import Sequence
from typing import Any

import attrs

from rulekit.base.errors import RulekitError, unknown
from rulekit.base.options import pick_options
from rulekit.model.reading import FileReading
from rulekit.model.spelling import spell_list, spell_value
from rulekit.ruletext.syntax import Setting
from rulekit.ruletext.tokens import Token


def spell_reading(reading: FileReading) -> list[str]:
    return [
        f"{name} = {spell_list(value) if isinstance(value, tuple) else spell_value(value)}"
        for name, field in attrs.fields_dict(FileReading).items()
        if (value := getattr(reading, name)) != field.default
    ]


def declared_reading(settings: Sequence[Setting]) -> FileReading:
    fields, values = attrs.fields_dict(FileReading), dict[str, Any]()
    for setting in settings:
        name, first = setting.name.text.lower(), setting.values[0]
        if name not in fields:
            raise setting.name.error(str(unknown("reading option", name, fields)))
        if name in values:
            raise setting.name.error(f"{name} is set twice. Remove one.")
        is_list = fields[name].default == () or len(setting.values) > 1
        values[name] = [token.text for token in setting.values] if is_list else _plain(first)
        try:
            pick_options(FileReading, values)
        except RulekitError as error:
            raise first.error(str(error)) from None
    return pick_options(FileReading, values)


def _plain(token: Token) -> str | int | bool:
    if token.kind == "keyword":
        return token.key == "TRUE"
    return (
        int(token.text) if token.kind == "number" and re.fullmatch("[0-9]{1,9}", token.text) else token.text
    )
