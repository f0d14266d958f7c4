"""`rulekit predict`."""

import tempfile
import threading
import uuid
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
import click
import polars as pl

from rulekit.base.errors import RulekitError, counted, log, progress, quietly, unknown
from rulekit.base.options import option, share_options
from rulekit.cli.flags import flags_for, given, refuse_overwrite
from rulekit.model.absence import FEWEST_ROWS_WATCHED, CategoryWatch, is_empty, report_emptied
from rulekit.model.base import Model
from rulekit.model.rulemodel import RuleModel
from rulekit.model.scorecard import Scorecard
from rulekit.ruletext import load
from rulekit.tables import ReadOptions, column, read_columns, reading, scan_columns, source_of
from rulekit.tables.copying import changes_values, copied
from rulekit.tables.formats import Source
from rulekit.tables.labels import unseen_values
from rulekit.tables.writing import writer_for


@attrs.frozen
class PredictOptions:
    keep: tuple[str, ...] = option((), help="Columns to copy to the output, such as a key.")
    keep_all: bool = option(False, help="Copy every column to the output.")
    proba: bool = option(False, help="Add the probability of each class.")
    rule_id: bool = option(False, help="Add the id of the rule that each row takes.")
    reason: bool = option(False, help="Add the reason of the rule that each row takes.")
    points: bool = option(False, help="Add each row's score on a scorecard.")
    reasons: int | None = option(
        None, help="Add this many of a scorecard's rules: those that weigh most against each row."
    )
    name: str | None = option(None, help="The name of the prediction's column. By default, the target's.")
    table: str | None = option(None, help="With a database URL: the table, as NAME or SCHEMA.NAME.")
    query: str | None = option(None, help="With a database URL: a SELECT, in place of a table.")


@click.command("predict")
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@click.option(
    "-o", "--output", metavar="FILE", help="Write a .csv, .tsv, .parquet, .arrow, .jsonl or .xlsx file."
)
@flags_for(PredictOptions, ReadOptions)
def command(model_path: str, data: str, output: str | None, **flags: Any) -> None:
    """Apply MODEL, a saved model or a file of rules, to each row of DATA, and print CSV.

    DATA is a file, a glob, a database URL, or - for standard input. It may be larger than memory.

    \b
    rulekit predict model.json new.csv
    rulekit predict model.json new.csv --keep customer_id --proba -o scored.xlsx
    rulekit predict card.rules new.csv --points --reasons 3
    rulekit predict model.json postgresql://localhost/shop --table customers --keep id
    """
    model, write = load(model_path), writer_for(output)
    refuse_overwrite(output, model_path, data)
    options, read_options = share_options([PredictOptions, ReadOptions], given(flags))
    read_options = read_options.for_model(model)
    if "://" in data:
        _predict_in_database(model, data, options, read_options, write)
        return
    if options.table or options.query:
        raise RulekitError("`table` and `query` go with a database URL. Give one as the data, or drop them.")
    source = source_of(data, read_options, [feature.name for feature in model.features])
    scorer = _Scorer(model, options, _kept_columns(source.rows.collect_schema().names(), options))
    with reading(source.label):
        rows = _inputs_and_copies(source, model, read_options, scorer.kept)
        schema = scorer.score(pl.DataFrame(schema=rows.collect_schema())).schema
    write(rows.map_batches(scorer.score, schema=schema, streamable=True), source.label)
    scorer.report()


def _predict_in_database(
    model: Model,
    url: str,
    options: PredictOptions,
    read_options: ReadOptions,
    write: Callable[[pl.LazyFrame, str], None],
) -> None:
    """Batches wait on disk, since a driver's cursor must stay on this thread and the writer leaves it."""
    from rulekit.backends.sql import SqlTable
    from rulekit.workflows.deployment import opened_for

    with tempfile.TemporaryDirectory() as folder:
        files: list[Path] = []
        with opened_for(model, SqlTable(url, options.table, query=options.query)) as table:
            columns = {stored.name: stored for stored in table.columns}
            scorer = _Scorer(model, options, _kept_columns(list(columns), options))
            for batch in table.frames({alias: columns[name] for alias, name in scorer.kept.items()}):
                inputs = read_columns(batch.drop(scorer.kept), model.inputs.values(), read_options)
                files.append(Path(folder, f"{len(files)}.arrow"))
                scorer.score(batch.with_columns(inputs.get_columns())).write_ipc(files[-1])
        write(pl.scan_ipc(files), "the table")
    scorer.report()


def _inputs_and_copies(
    source: Source, model: Model, options: ReadOptions, kept: dict[str, str]
) -> pl.LazyFrame:
    copies = [column(name).alias(alias) for alias, name in kept.items()]
    if not (kept and changes_values(source)):
        return scan_columns(source, model.inputs.values(), options, extra=copies)
    inputs = [scan_columns(source, model.inputs.values(), options)] if model.inputs else []
    return pl.concat([*inputs, copied(source, list(kept.values())).select(copies)], how="horizontal")


def _kept_columns(present: list[str], options: PredictOptions) -> dict[str, str]:
    """By an alias, since a column may be copied as written and also be read for the model."""
    for name in options.keep:
        if name not in present:
            raise unknown("column", name, present)
    return {uuid.uuid4().hex: name for name in dict.fromkeys(present if options.keep_all else options.keep)}


def _explaining_columns(model: Model, options: PredictOptions, batch: pl.DataFrame) -> list[pl.Series]:
    columns = []
    if options.rule_id:
        if not isinstance(model, RuleModel):
            raise RulekitError(
                "This model adds up many rules for each row, so a row has no rule id. "
                "Leave out --rule-id; a scorecard has --points and --reasons."
            )
        columns.append(model.rule_ids(batch))
    if options.reason:
        if not isinstance(model, RuleModel):
            raise RulekitError("Only a tree or a list gives a row one reason. A scorecard has --reasons.")
        columns.append(model.rule_reasons(batch))
    if options.points or options.reasons is not None:
        if not isinstance(model, Scorecard):
            raise RulekitError("Only a scorecard has points and reasons. A tree or a list has --reason.")
        if options.points:
            columns.append(model.points(batch))
        if options.reasons is not None:
            columns += model.reasons(batch, options.reasons).get_columns()
    return columns


@attrs.define
class _Scorer:
    """Polars hands it batches on several threads."""

    model: Model
    options: PredictOptions
    kept: dict[str, str]
    _n_rows: int = 0
    _n_unseen: Counter[str] = attrs.Factory(Counter)
    _examples: dict[str, str] = attrs.Factory(dict)
    _filled: set[str] = attrs.Factory(set)
    _watch: CategoryWatch = attrs.Factory(lambda self: CategoryWatch(self.model.unconfirmed_categories), True)
    _lock: threading.Lock = attrs.Factory(threading.Lock)

    @quietly()  # `report` speaks once, for all batches
    def score(self, batch: pl.DataFrame) -> pl.DataFrame:
        model, options = self.model, self.options
        target = model.target.name
        name = options.name or (f"predicted_{target}" if target in self.kept.values() else target)
        columns = [batch[alias].alias(original) for alias, original in self.kept.items()]
        columns.append(model.predict(batch).alias(name))
        if options.proba:
            columns += [shares.alias(f"probability_{shares.name}") for shares in model.predict_proba(batch)]
        columns += _explaining_columns(model, options, batch)
        commonest, n_uses = Counter(series.name for series in columns).most_common(1)[0]
        if n_uses > 1:
            raise RulekitError(
                f"The output would have two columns named {commonest!r}. Keep fewer, or set --name."
            )
        if batch.height:
            self._count(batch)
        return pl.DataFrame(columns)

    def report(self) -> None:
        report_emptied(
            [wanted for name, wanted in self.model.inputs.items() if name not in self._filled], self._n_rows
        )
        if self._n_rows >= FEWEST_ROWS_WATCHED:
            self._watch.report()
        for name, example in sorted(self._examples.items()):
            log.warning(
                "Column %r has a category that the model never saw, such as %r, in %s.",
                *(name, example, counted(self._n_unseen[name], "row")),
            )

    def _count(self, batch: pl.DataFrame) -> None:
        unseen = {name: unseen_values(wanted, batch[name]) for name, wanted in self.model.inputs.items()}
        filled = [name for name, wanted in self.model.inputs.items() if not is_empty(wanted, batch[name])]
        with self._lock:
            self._filled.update(filled)
            self._watch.see(batch)
            self._n_rows += batch.height
            for name, values in unseen.items():
                if len(values):
                    self._n_unseen[name] += len(values)
                    example = str(values.min())
                    self._examples[name] = min(example, self._examples.get(name, example))
        progress.info("Predicted %s", counted(self._n_rows, "row"))
