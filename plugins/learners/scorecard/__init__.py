"""The scorecard learner: a few rules that each add whole points."""

from rulekit import BinnedTable, Learner, RulekitError, Scorecard

from .options import ScorecardOptions

_BINS = 64  # enough to search on, since thresholds are then settled on the raw values


def scorecard(table: BinnedTable, options: ScorecardOptions) -> Scorecard:
    """A few rules that each add whole points; the total gives the probability, or the number."""
    if table.classes and len(table.classes) != 2:
        mend = "Use `fit_rules` or `fit`, or make the target one class against the rest"
        raise RulekitError(
            f"A scorecard needs two classes or a number, but the target has {len(table.classes)} "
            + (f"classes. {mend}." if len(table.classes) > 2 else "class. Give it rows of both.")
        )
    from .learning import learn  # which imports Numba

    return learn(table, options)


SCORECARD = Learner("scorecard", scorecard, options=ScorecardOptions, max_bins=_BINS)
