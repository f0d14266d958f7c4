"""Run any learner: check its options, read and bin the table, and finish its model."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, Self

import attrs

from rulekit.backends import LargeTable, SourceOptions, open_data
from rulekit.backends.preparing.declared import with_declared_categories
from rulekit.backends.preparing.options import DataOptions
from rulekit.base.errors import PluginError, RulekitError, blaming
from rulekit.base.options import alternatives, check_names, option, option_fields, option_names, pick_options
from rulekit.base.registry import Registry, registry
from rulekit.base.threads import workers
from rulekit.learners.binned import BinnedTable
from rulekit.learners.extending import Extension
from rulekit.learners.learner import Configuration, Learner
from rulekit.model.base import Model
from rulekit.model.rulemodel import RuleModel
from rulekit.tables import Data, ReadOptions, Table, remember_reading


@attrs.frozen
class LearnerOptions:
    learner: str | Learner = option("tree", help="What to learn; `rulekit plugins` lists the learners.")


SHARED_OPTIONS = (LearnerOptions, DataOptions, ReadOptions, SourceOptions)
SHARED_NAMES = frozenset(option_names(SHARED_OPTIONS))


def model_files(given: Mapping[str, Any], plugins: Registry) -> dict[str, str]:
    """The learners' options that take a model, and were given the name of its file."""
    return {
        name: given[name]
        for cls in plugins.options("learner").values()
        for name, field in option_fields(cls).items()
        if isinstance(given.get(name), str) and _takes_a_model(field.type)
    }


def _takes_a_model(kind: Any) -> bool:
    return any(isinstance(member, type) and issubclass(member, Model) for member in alternatives(kind))


@attrs.frozen(eq=False)
class FitJob:
    """A learner and its checked options."""

    learner: Learner
    given: Mapping[str, Any]
    options: DataOptions
    reading: ReadOptions
    source: SourceOptions
    configuration: Configuration
    plugins: Registry

    @classmethod
    def of(cls, given: Mapping[str, Any], data: Data | None = None) -> Self:
        """`data` is not read. Only a pandas frame's types can add to the options."""
        job = cls.unchecked(with_declared_categories(data, given))
        job.check_names(given)
        return job

    @classmethod
    def unchecked(cls, given: Mapping[str, Any], plugins: Registry | None = None) -> Self:
        """Options that this learner does not have are passed over."""
        options = pick_options(DataOptions, given)
        reading, source = pick_options(ReadOptions, given), pick_options(SourceOptions, given)
        plugins = plugins or registry(options.plugins)
        learner = plugins.get("learner", pick_options(LearnerOptions, given).learner)
        own = pick_options(learner.options, given)
        if learner.configure:
            configuration = learner.configure(own, given, plugins)
        else:
            configuration = Configuration(settings=own, tasks=learner.tasks)
        options = attrs.evolve(options, max_bins=options.max_bins or learner.max_bins)
        return cls(learner, given, options, reading, source, configuration, plugins)

    @property
    def option_classes(self) -> list[type]:
        return [*SHARED_OPTIONS, self.learner.options, *self.configuration.option_classes]

    @property
    def files(self) -> list[str]:
        """Those that the fit reads, besides its data."""
        return [*self.options.plugins, *model_files(self.given, self.plugins).values()]

    def check_names(self, names: Iterable[str], *others: type) -> None:
        """Refuse a name that is neither an option of this fit nor a field of the other classes."""
        check_names(names, [*self.option_classes, *others], self.plugins.options("learner"))

    def with_options(self, **changes: Any) -> Self:
        return self.unchecked({**self.given, **changes}, self.plugins)

    def run(self, data: Data) -> Model:
        with self.opened(data) as table:
            return self.fit(table)[0]

    def opened(self, data: Data, every_column: bool = False) -> AbstractContextManager[Table | LargeTable]:
        options, reads_any = self.options, every_column or self.configuration.columns.reads_any
        # A policy routes a row by its own spelling, so the reader must not merge that with others.
        tested = policy.inputs.values() if (policy := self.configuration.policy) else ()
        texts = [
            column.name
            for column in tested
            if column.kind == "text" and column.named and column.name != options.target
        ]
        return open_data(data, self.source, self.reading, self.reads, options.target, reads_any, texts)

    def reads(self, column: str) -> bool:
        policy = self.configuration.policy
        return self.options.reads(column) or (policy is not None and column in policy.inputs)

    def extension(self, table: Table | LargeTable) -> Extension | None:
        """Where the fit adds to a policy: the rows and options with which the new rules are learned."""
        policy = self.configuration.policy
        return Extension.of(policy, self.given, table) if policy else None

    def fit(self, table: Table | LargeTable) -> tuple[Model, BinnedTable]:
        """The model, and what the learner made it from."""
        from rulekit.learners.profiles import with_profile  # which imports Numba

        if extension := self.extension(table):
            learned, binned = self.with_options(**extension.options).fit(extension.passed)
            return extension.combined(learned), binned
        learner = self.learner
        with self.binned(table) as binned:
            model = self.learn(binned)
        if self.options.exposure:
            model = attrs.evolve(model, exposure=self.options.exposure)
        if isinstance(model, RuleModel):  # these steps go by the rows that take each rule
            if binned.share < 1:
                from rulekit.learners.sampling import counted_on_all_rows

                model = counted_on_all_rows(model, table, self.options)
            self.configuration.advise(model)
        if not model.method:
            model = attrs.evolve(model, method=learner.name)
        return with_profile(remember_reading(model, self.reading, table.found), binned.prepared), binned

    def learn(self, binned: BinnedTable) -> Model:
        """The learner's model, as it made it."""
        name = f"Learner {self.learner.name!r}"
        with blaming(name):
            model = self.learner.fit(binned, self.configuration.settings)
        if not isinstance(model, Model):
            raise PluginError(f"{name} must return a model, such as `table.rule_set(...)`.")
        return model

    @contextmanager
    def binned(self, table: Table | LargeTable) -> Iterator[BinnedTable]:
        from rulekit.backends.preparing.training import prepare  # which imports Numba

        options, roles, share = self.options, self.configuration.columns, 1.0
        with workers(options.threads) as pool, ExitStack() as stack:
            if isinstance(table, LargeTable):
                from rulekit.backends.profiling import loaded_if_counts, prepare_large
                from rulekit.learners.sampling import searched_sample

                if self.learner.on_totals:
                    table = loaded_if_counts(table, options, roles)
                else:
                    table, share = searched_sample(table, options, roles)
            if isinstance(table, LargeTable):
                if self.configuration.check_large:
                    self.configuration.check_large(table, options)
                binned = BinnedTable(stack.enter_context(prepare_large(table, options, roles, pool)))
            else:
                binned = BinnedTable(prepare(table, options, roles, pool), share)
            if binned.task not in self.learner.tasks:
                raise RulekitError(
                    f"The learner {self.learner.name!r} is for {self.learner.tasks[0]}, but "
                    f"{options.target!r} is taken as a {binned.task} target. Choose another, or set the task."
                )
            yield binned
