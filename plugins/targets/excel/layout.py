"""Where things stand in the workbook, and how they look."""

from datetime import datetime
from typing import Any

RULES, SCORE, SCALE, MODEL = "Rules", "Score", "Scale", "Model"
CREATED = datetime(2000, 1, 1)  # not today, so that the same model gives the same bytes
HEADER_ROW = 4  # from 0, on the sheets Rules and Score; a title and its notes stand above
FIRST_ROW = HEADER_ROW + 1
ANSWER_COLUMN = 2  # on the sheet Rules, after the id and the tests
PASTE_COLUMNS = 500  # the width of the table that can be pasted, beyond the model's own columns

# The headings by which an edited sheet of rules is read back.
ID, IF, THEN, POINTS, NAME, REASON = "Rule", "If", "Then", "Points", "Name", "Reason"
EDITABLE = (ID, IF, THEN, POINTS, NAME, REASON)
OTHERWISE, EVERY_ROW = "Otherwise", "Every row starts with"
MARK = "rulekit workbook 1"  # the first cell of the sheet Model
# The sheet Model starts with a copy of the editable columns. These follow them.
SPELT_ANSWER, STATISTICS, REASON_TEXT, DECLARATIONS = range(5, 9)

# The headings of the answers.
PREDICTION, PROBABILITY, CHECK = "Prediction", "Probability", "Check"

NAVY, GREY, RED = "#1F3864", "#595959", "#B3261E"
LINE, PALE, INPUT, INPUT_HEADER, BAR = "#D0D5DD", "#EEF2F8", "#FFFBEA", "#FCE8A6", "#A9C4EB"
PERCENT = "0.0%"
TEXT = "@"  # what is typed in such a cell is never taken for a number or a formula
_NUMBER_FORMATS = {"date": "yyyy-mm-dd", "datetime": "yyyy-mm-dd hh:mm:ss", "text": TEXT}


def number_format(kind: str) -> str:
    return _NUMBER_FORMATS.get(kind, "General")


class Styles:
    """Each distinct style is added to the workbook once."""

    def __init__(self, book: Any) -> None:
        self._book = book
        self._made: dict[object, Any] = {}

    def __call__(self, **properties: Any) -> Any:
        key = tuple(sorted(properties.items()))
        if key not in self._made:
            self._made[key] = self._book.add_format({"valign": "vcenter", **properties})
        return self._made[key]

    def title(self) -> Any:
        return self(bold=True, font_size=16, font_color=NAVY)

    def header(self, align: str = "left", **properties: Any) -> Any:
        colours = {"font_color": "white", "bg_color": NAVY} | properties
        return self(bold=True, text_wrap=True, align=align, indent=int(align != "center"), **colours)

    def cell(self, align: str = "left", **properties: Any) -> Any:
        return self(bottom=1, bottom_color=LINE, align=align, indent=int(align != "center"), **properties)
