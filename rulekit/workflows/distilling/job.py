"""The steps of distilling: ask the teacher, hold rows out, add synthetic ones, learn, count and measure."""

from collections.abc import Mapping
from typing import Any, Self

import attrs
import numpy as np
import polars as pl

from rulekit.backends.preparing.declared import with_declared_categories
from rulekit.base.errors import RulekitError, counted, log
from rulekit.base.options import split_options
from rulekit.base.threads import need_polars_threads
from rulekit.engine.totals import Ints, Mask
from rulekit.learners.binned import BinnedTable
from rulekit.learners.fitting import FitJob
from rulekit.model.base import Model
from rulekit.tables import Data, remember_reading
from rulekit.workflows.distilling.answered import AnsweredTable
from rulekit.workflows.distilling.counting import counted_on
from rulekit.workflows.distilling.imitating import Examples, imitation, unused_name
from rulekit.workflows.distilling.measuring import Fidelity
from rulekit.workflows.distilling.options import DistilOptions
from rulekit.workflows.distilling.rows import mixed, parents, taken
from rulekit.workflows.distilling.teachers import opened

_ENOUGH_ROWS = 40_000  # real and synthetic: as many as a rule list searches
_ENOUGH_CELLS = 8_000_000  # so that a wide table stays quick
_MOST_CHILDREN = 50  # synthetic rows for each real one, beyond which they only repeat each other
_FEWEST_ROWS = 10
_UNNAMED_TARGET = "prediction"


@attrs.frozen(eq=False)
class DistilJob:
    teacher: Any  # as `opened` gives it
    options: DistilOptions
    fit: FitJob

    @classmethod
    def of(cls, teacher: Any, given: Mapping[str, Any]) -> Self:
        """Check the options and open the teacher. No data is read."""
        own, others = split_options(DistilOptions, given)
        fit = FitJob.unchecked({**others, "learner": own.learner, "target": own.target or _UNNAMED_TARGET})
        fit.check_names(others, DistilOptions)
        if fit.options.exposure or fit.source.stream:
            name = "exposure" if fit.options.exposure else "stream"
            raise RulekitError(f"Distilling learns the teacher's answers, in memory. Leave out {name!r}.")
        teacher = opened(teacher)
        if isinstance(teacher, Model):
            inherited = {"positive": teacher.positive, "missing": teacher.reading.missing}
            fit = fit.with_options(**(inherited | others), target=own.target or teacher.target.name)
        elif isinstance(teacher, str) and teacher == own.target:
            raise RulekitError(f"The teacher {teacher!r} cannot also be the target. Leave the target out.")
        return cls(teacher, own, fit)

    def run(self, data: Data) -> tuple[Model, Fidelity]:
        from rulekit.learners.profiles import with_profile  # which imports Numba

        need_polars_threads("Distilling a model")
        real = self._answered(data, self.fit)
        holdout = None
        if self.options.holdout is not None:
            named = self.fit.options.weights if isinstance(self.fit.options.weights, str) else None
            holdout = self._answered(self.options.holdout, self.fit.with_options(weights=named))
        job, usable = self._job_for(real, data), real.usable
        frame, answers = taken(real.table.frame, usable), real.teacher.answers.at(usable)
        labelled = frame.with_columns(answers.predictions.alias(job.options.target))
        # The real rows alone decide what is a feature, and which rows must be held out together.
        with job.binned(attrs.evolve(real.table, frame=labelled, readings={})) as binned:
            held = _held_out(binned) if holdout is None else np.zeros(len(usable), bool)
            examples = self._examples(real, binned, np.flatnonzero(~held))
        model = imitation(job, examples, self.options.goal)
        model = remember_reading(model, job.reading, real.table.found)
        if holdout is None:  # no probability that is judged may have been counted on a held-out row
            rows = np.flatnonzero(~held)
            judged = counted_on(model, taken(frame, rows), answers.at(rows), real.weights[usable[rows]])
            measures = real.fidelity(judged, usable[held])
        model = counted_on(model, frame, answers, real.weights[usable])
        if holdout is not None:
            measures = holdout.fidelity(model, holdout.usable)
        profiled = attrs.evolve(binned.rows, weights=real.weights[usable])
        return with_profile(attrs.evolve(model, method=f"distilled {job.learner.name}"), profiled), measures

    def _answered(self, data: Data, fit: FitJob) -> AnsweredTable:
        options, has_target = fit.options, bool(self.options.target)
        if not (has_target or isinstance(self.teacher, Model)):
            options = attrs.evolve(options, target="\0")  # no column is the target, whatever it is called
        return AnsweredTable.of(self.teacher, data, options, fit.reading, fit.source, has_target)

    def _job_for(self, real: AnsweredTable, data: Data) -> FitJob:
        """The fit, kept to the columns that the teacher reads unless the user lists others."""
        options, columns = self.fit.options, real.table.frame.columns
        if real.ranks_only:  # the rules then predict the score, not the target
            target = self.teacher if isinstance(self.teacher, str) else unused_name(_UNNAMED_TARGET, columns)
        else:
            target = options.target if real.truth is not None else unused_name(options.target, columns)
        task = "classification" if real.teacher.answers.classes else "regression"
        if options.task not in (None, task):
            raise RulekitError(
                f"The teacher's task is {task}, and so is that of its rules. Leave out `task`."
            )
        wanted = {*(options.features or real.teacher.columns)} - {self.options.target} | {target}
        positive = real.teacher.answers.positive if options.positive is None else options.positive
        changes = {
            "target": target,
            "task": task,
            "positive": None if real.ranks_only else positive,
            "weights": None,
            "exclude": [*options.exclude, *(name for name in columns if name not in wanted)],
        }
        return self.fit.with_options(**with_declared_categories(data, {**self.fit.given, **changes}))

    def _examples(self, real: AnsweredTable, binned: BinnedTable, training: Ints) -> Examples:
        """`training` are positions among the binned rows, which are the usable ones."""
        features, teacher, usable = [column.name for column in binned.features], real.teacher, real.usable
        if not features:
            raise RulekitError("There is no column that rules could test. Name some as `features`.")
        origins = usable[training]
        frame = taken(pl.DataFrame([real.table.frame.get_column(name) for name in features]), origins)
        answers, count = teacher.answers.at(origins), self._n_synthetic(real, len(training), len(features))
        if count and teacher.ask:
            log.info("Asking the teacher about %s.", counted(count, "synthetic row"))
            random = np.random.default_rng(binned.seed)
            first, second = parents(binned.bins, binned.ordered, training, count, random)
            names = list(dict.fromkeys([*features, *teacher.columns]))
            synthetic = real.rows.assembled(mixed(names, usable[first], usable[second], random), count)
            frame = frame.vstack(pl.DataFrame([synthetic.frame.get_column(name) for name in features]))
            answers, origins = answers.followed_by(teacher.ask(synthetic)), np.append(origins, usable[first])
        table = attrs.evolve(real.table, frame=frame, readings={})
        return Examples(table, answers, real.weights[origins], origins, float(real.weights.sum()))

    def _n_synthetic(self, real: AnsweredTable, n_real: int, n_features: int) -> int:
        if self.options.synthetic and not real.teacher.ask:
            raise RulekitError("A column of scores has none for synthetic rows. Leave out `synthetic`.")
        if self.options.synthetic is not None:
            return self.options.synthetic
        return max(min(min(_ENOUGH_ROWS, _ENOUGH_CELLS // n_features) - n_real, _MOST_CHILDREN * n_real), 0)


def _held_out(binned: BinnedTable) -> Mask:
    """A fifth of the rows: whole groups if rows repeat, and the latest if there is a time."""
    rows = binned.rows
    if rows.n_rows < _FEWEST_ROWS:
        raise RulekitError(
            f"Distilling needs at least {_FEWEST_ROWS} rows, but the table has {rows.n_rows}. Give it more."
        )
    held: Mask = rows.parts(5) == 0
    if held.all() or not held.any():
        raise RulekitError("No rows can be held out, since all are of one group or time. Give a `holdout`.")
    return held
