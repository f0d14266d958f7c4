"""Code that the docs show, for tests and benchmarks to use as it stands."""

import polars as pl

import rulekit
from support.needs import PROJECT


def documented_log_rank():
    """The criterion exactly as docs/criteria.md has it."""
    blocks = (PROJECT / "docs" / "criteria.md").read_text(encoding="utf-8").split("```")
    names = {"rulekit": rulekit, "pl": pl}
    exec(next(block for block in blocks if "def log_rank" in block).removeprefix("python"), names)
    return names["survival"]
