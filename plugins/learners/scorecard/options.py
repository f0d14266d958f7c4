"""The options of a scorecard."""

import attrs
from attrs.validators import ge, gt, le, optional

from rulekit import Scorecard, option
from rulekit.learners import SizeOptions


@attrs.frozen(eq=False)
class ScorecardOptions(SizeOptions):
    double_odds: float | None = option(
        None,
        help="The points that double the odds. By default 10, or 20 with a base score.",
        validator=optional([ge(1), le(10_000)]),
    )
    base_score: int | None = option(
        None,
        help="The score at the base odds, such as 600. More points are then safer, as in credit scores.",
        validator=optional([ge(-1_000_000), le(1_000_000)]),
    )
    base_odds: float = option(
        50.0, help="The odds against the event at the base score.", validator=[gt(0), le(1e9)]
    )
    refit: str | Scorecard | None = option(
        None, help="A scorecard, or its file, whose rules are kept. Only the points are learned."
    )
