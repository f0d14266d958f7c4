"""What a model remembers of how its data was read."""

from typing import Literal

import attrs
from attrs.validators import ge, in_, matches_re, optional

SEPARATOR = r"tab|space|\\t|[\x01-\t -!#-~]"


@attrs.frozen(kw_only=True)
class FileReading:
    """The reading options of a fit, given or found. They settle only what a new file leaves open."""

    missing: tuple[str, ...] = ()  # each a word, or COLUMN=WORD
    as_written: tuple[str, ...] = ()  # the columns that were given the type text
    decimal: Literal["point", "comma"] | None = attrs.field(
        default=None, validator=in_((None, "point", "comma"))
    )
    date_order: Literal["dmy", "mdy"] | None = attrs.field(default=None, validator=in_((None, "dmy", "mdy")))
    first_year: int | None = attrs.field(default=None, validator=optional(in_(range(1000, 9900))))
    encoding: str | None = None
    separator: str | None = attrs.field(default=None, validator=optional(matches_re(SEPARATOR)))
    sheet: str | None = None
    header_row: int | None = attrs.field(default=None, validator=optional(ge(0)))
    n_columns: int | None = None  # of a file with no header, where only their places tell them apart
    skip_footer: int | None = attrs.field(default=None, validator=optional(ge(0)))
    ragged: Literal["pad", "skip"] | None = attrs.field(default=None, validator=in_((None, "pad", "skip")))
    rename_duplicates: bool = False
