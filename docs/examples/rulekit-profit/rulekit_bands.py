"""An importer: a *.bands.csv file names a column and the target, then gives each band's limit and label."""

import csv
from pathlib import Path

import attrs

import rulekit
from rulekit import Bound, Column, Interval, Outcome, Rule


@attrs.frozen
class Options:
    inclusive: bool = rulekit.option(True, help="A band takes in its upper limit.")


def read(path, options):
    """A table of bands, each with its upper limit. The last has no limit, and takes the rest."""
    try:
        (column, target), *bands, (no_limit, last) = csv.reader(path.read_text("utf-8-sig").splitlines())
        limits = [(Bound(float(limit), options.inclusive), label) for limit, label in bands]
    except ValueError as error:
        raise rulekit.RulekitError(f"Each row of {path} needs a number and a label: {error}.") from None
    if no_limit:
        raise rulekit.RulekitError(f"The last band of {path} takes the rest. Leave its limit empty.")
    paths = [*(((Interval(column, high=bound),), label) for bound, label in limits), ((), last)]
    return rulekit.RuleSet(
        target=Column(target, "String"),
        classes=tuple(sorted({label for _, label in paths})),
        features=(Column(column, "Float64"),),
        members=tuple(Rule(number, tests, Outcome(label)) for number, (tests, label) in enumerate(paths, 1)),
    )


def accepts(source):
    return isinstance(source, Path) and source.name.endswith(".bands.csv")


BANDS = rulekit.Importer("bands", accepts, read, options=Options)
