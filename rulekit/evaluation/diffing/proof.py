"""Compare two models on every possible row."""

import attrs
import numpy as np
import polars as pl

from rulekit.base.options import option
from rulekit.evaluation.diffing.regions import ChangedRegion, Wording, merged
from rulekit.evaluation.diffing.schemas import comparable, differ
from rulekit.evaluation.diffing.search import OutOfSteps, Piece, Search
from rulekit.evaluation.diffing.space import Space
from rulekit.model.base import Model
from rulekit.model.ensemble import Ensemble
from rulekit.model.regions import lowest_bit
from rulekit.model.rulemodel import RuleModel
from rulekit.model.sums import SumModel

_ROWS_TRIED = 10_000  # where nothing can be proved; they find any change to a thousandth of the segments
MOST_EXAMPLES = 20  # with no regions to go by, one for each pair of answers; regression has no end of those


@attrs.frozen
class DiffOptions:
    tolerance: float = option(
        0.0, help="Predicted numbers that are this close count as equal.", validator=attrs.validators.ge(0)
    )
    max_steps: int = option(
        500_000,
        help='The budget of the search. Past it, the answer is "undecided" unless a difference was found.',
        validator=attrs.validators.ge(0),
    )
    max_regions: int = option(
        5000, help="Stop after this many regions, before merging.", validator=attrs.validators.ge(1)
    )


@attrs.frozen(eq=False)
class Proof:
    same: bool | None
    examples: pl.DataFrame
    regions: tuple[ChangedRegion, ...] = ()
    limit: str | None = None  # why the regions may not be all
    notes: tuple[str, ...] = ()


def prove(old: Model, new: Model, options: DiffOptions) -> Proof:
    space = Space(old, new)
    if isinstance(old, RuleModel) and isinstance(new, RuleModel):
        proof = _searched(space, Search(space, old, new, options.max_steps), options)
    elif isinstance(old, SumModel) and isinstance(new, SumModel) and _add_alike(space, old, new):
        proof = Proof(True, space.rows([]))
    else:
        proof = Proof(None, space.rows([]), limit="Only trees and rule lists are compared region by region.")
    if proof.same is None and (examples := _tried(space, options.tolerance)).height:
        proof = attrs.evolve(proof, same=False, examples=examples)
    return attrs.evolve(proof, notes=tuple(space.notes))


def one_of_each(old: pl.Series, new: pl.Series) -> pl.Series:
    """The position of the first row with each pair of answers, up to `MOST_EXAMPLES`."""
    return pl.DataFrame({"old": old, "new": new}).to_struct().is_first_distinct().arg_true()[:MOST_EXAMPLES]


def _searched(space: Space, search: Search, options: DiffOptions) -> Proof:
    pieces: list[Piece] = []
    limit = None
    try:
        for piece in search.pieces(options.tolerance):
            if len(pieces) == options.max_regions:
                limit = f"The search stopped at max_regions = {options.max_regions:,}, and there are more."
                break
            pieces.append(piece)
    except OutOfSteps:
        limit = f"The search spent its budget, max_steps = {options.max_steps:,}. Raise that to go on."
    pieces, wording = merged(pieces, space), Wording(space, search.boxes)
    examples = space.rows([[lowest_bit(mask) for mask in piece.sample] for piece in pieces])
    same = False if pieces else None if limit else True
    return Proof(same, examples, tuple(map(wording.region, pieces)), limit)


def _add_alike(space: Space, old: SumModel, new: SumModel) -> bool:
    """Whether they add the same numbers on the same rows, and read the sums the same way."""

    def meaning(side: int, model: SumModel) -> object:
        terms = [
            (
                term.position,
                [(space.box(side, r.conditions), r.outcome.prediction) for r in term.model.rule_list],
            )
            for term in model.terms
        ]
        in_order = terms if isinstance(model, Ensemble) else sorted(terms)  # floats round as they are added
        return model.classes, model.event, model.link, model.base, model.cutoff, in_order

    return meaning(0, old) == meaning(1, new)


def _tried(space: Space, tolerance: float) -> pl.DataFrame:
    """Rows that differ, among some made at random. They are the same on every run."""
    sizes = [len(axis.examples) for axis in space.axes]
    rows = space.rows(np.random.default_rng(0).random((_ROWS_TRIED, len(sizes))) * sizes)
    old, new = comparable(*(space.predict(model, rows) for model in space.models))
    changed = differ(old, new, tolerance)
    chosen = changed.arg_true().gather(one_of_each(old.filter(changed), new.filter(changed)))
    return rows[chosen] if rows.width else pl.DataFrame(height=len(chosen))
