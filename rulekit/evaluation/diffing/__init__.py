"""Compare two models by what they predict: on every possible row, and on the rows of a table."""

from __future__ import annotations

import os
from typing import Any

import attrs
import polars as pl

from rulekit.base.atomic import StrPath, is_input
from rulekit.base.errors import RulekitError, listed
from rulekit.base.keywords import with_keywords
from rulekit.base.options import option_fields, share_options
from rulekit.base.threads import need_polars_threads
from rulekit.evaluation.diffing.opening import open_or_import
from rulekit.evaluation.diffing.proof import DiffOptions, Proof, prove
from rulekit.evaluation.diffing.regions import ChangedRegion
from rulekit.evaluation.diffing.result import Diff
from rulekit.evaluation.diffing.schemas import TypeClash
from rulekit.evaluation.diffing.swaps import SwapCounter
from rulekit.evaluation.rows import OutcomeOptions, RowOptions, opened_rows
from rulekit.model.base import Model, signatures
from rulekit.tables import Data, ReadOptions
from rulekit.tables.writing import writer_for

__all__ = ["ChangedRegion", "Diff", "diff"]


@with_keywords(signatures.diff)
def diff(
    old: Model | StrPath,
    new: Model | StrPath,
    data: Data | None = None,
    *,
    output: StrPath | None = None,
    **options: Any,
) -> Diff:
    """Prove that two models predict the same on every possible row, or say where they do not.

    Each is a model, or a file that holds one. With `data`, its rows are also counted by their old and new
    predictions, and those that change are written to the file `output`.
    """
    need_polars_threads("Comparing models")
    limits, event, counting, reading = share_options(
        [DiffOptions, OutcomeOptions, RowOptions, ReadOptions], options
    )
    models = [model if isinstance(model, Model) else open_or_import(model) for model in (old, new)]
    if data is None:
        if for_data := [*(options.keys() - option_fields(DiffOptions)), *(["output"] if output else [])]:
            raise RulekitError(f"{listed(sorted(for_data))} can only be used with data. Give some.")
        return Diff(**attrs.asdict(prove(models[0], models[1], limits), recurse=False))
    if output and is_input(output, [one for one in (old, new, data) if isinstance(one, str | os.PathLike)]):
        raise RulekitError(f"The output {output} is also an input. Name another output file.")
    write = writer_for(os.fspath(output)) if output else None
    with opened_rows(data, models, event.outcome, counting, reading) as rows:
        counter = SwapCounter(rows, models, limits.tolerance)
        swaps = counter.count()
        if write:
            write(counter.changed_rows(), rows.source.label)
    try:
        proof = prove(models[0], models[1], limits)
    except TypeClash:
        proof = Proof(None, pl.DataFrame(), limit="The models give a column types that share no value.")
    if swaps.n_changed and proof.same is not False:
        limit = proof.limit or "The data has values outside the types of the models' columns."
        proof = attrs.evolve(proof, same=False, examples=swaps.examples, limit=limit)
    return Diff(
        **attrs.asdict(proof, recurse=False),
        swaps=swaps.table,
        n_rows=swaps.n_rows,
        n_changed=swaps.n_changed,
        changed_share=swaps.changed_share,
        outcome=event.outcome,
        n_known=swaps.n_known,
    )
