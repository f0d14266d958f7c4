"""Moved to `rulemodel`."""

from rulekit.model.rulemodel import RuleSet

__all__ = ["RuleSet"]
