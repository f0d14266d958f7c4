"""What a verification found."""

from typing import Any

import attrs

from rulekit.base.errors import counted

_SHOWN = 10


@attrs.frozen
class Disagreement:
    row: dict[str, Any]  # the inputs, by their names in the model
    rule_id: int | None  # None in a sum
    expected: Any
    actual: Any
    index: int | None  # the position in the user's data, from 0; None for a probe row
    cause: str = ""  # on the user's own table

    def __str__(self) -> str:
        source = "probe" if self.index is None else f"data row {self.index + 1:,}"
        inputs = ", ".join(f"{name}={_shown(value)}" for name, value in self.row.items())
        giver = "the model" if self.rule_id is None else f"rule {self.rule_id}"
        answers = f"{giver} gives {_shown(self.expected)}, the code gave {_shown(self.actual)}"
        return f"{answers} ({source}: {inputs})" + (f"; cause: {self.cause}" if self.cause else "")


@attrs.frozen(repr=False)
class Verification:
    """True if the code gave the model's answer on every row."""

    subject: str  # what was run, such as "sql on duckdb"
    disagreements: tuple[Disagreement, ...]
    n_probes: int
    n_data_rows: int
    n_skipped: int  # rows of the data with a value that the engine cannot hold
    n_rules: int
    n_rules_reached: int
    notes: tuple[str, ...] = ()  # on what was not checked
    failures: tuple[str, ...] = ()  # why the code cannot be run on the user's table, or on some of its rows

    @property
    def ok(self) -> bool:
        return not (self.disagreements or self.failures)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        rows = counted(self.n_probes, "probe row")
        if self.n_data_rows:
            rows += f" and {counted(self.n_data_rows, 'row')} of data"
        found = counted(len(self.disagreements), "disagreement") if self.disagreements else "no disagreement"
        lines = [
            f"{self.subject}: {found} in {rows}, reaching {self.n_rules_reached:,} of "
            f"{counted(self.n_rules, 'rule')}.",
            *(f"  {disagreement}" for disagreement in self.disagreements[:_SHOWN]),
        ]
        if self.failures and not self.disagreements:
            lines = [f"{self.subject}: failed."]
        if len(self.disagreements) > _SHOWN:
            lines.append(f"  and {len(self.disagreements) - _SHOWN:,} more")
        if self.n_skipped:
            lines.append(
                f"Left out {counted(self.n_skipped, 'row')} with values that cannot be stored there."
            )
        return "\n".join([*lines, *self.failures, *self.notes])

    __repr__ = __str__


def _shown(value: Any) -> str:
    return "null" if value is None else repr(value) if isinstance(value, str) else str(value)
