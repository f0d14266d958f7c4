"""Moved to `rulekit.model.spelling`."""

from rulekit.model.spelling import MISSING_MARK, UNSEEN_MARK

__all__ = ["MISSING_MARK", "UNSEEN_MARK"]
