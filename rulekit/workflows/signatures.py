"""The options that each public function and method takes.

Editors and type checkers read signatures.pyi instead. `python tests/project/stubs.py` writes it from this.
"""

from rulekit.base.keywords import Keywords

_READING = "rulekit.tables:ReadOptions"
_LEARNER = "rulekit.learners.fitting:LearnerOptions"
_DATA = "rulekit.backends.preparing.options:DataOptions"
_FILE_OR_DATABASE = (_READING, "rulekit.backends:SourceOptions")
_DRIFT = "rulekit.evaluation.drift:DriftOptions"
_COUNTING = "rulekit.evaluation.totals:CountOptions"
_OUTCOME = "rulekit.evaluation.rows:OutcomeOptions"

fit = Keywords(_LEARNER, "learner tree", _DATA, *_FILE_OR_DATABASE)
fit_rules = Keywords("learner rules", _DATA, *_FILE_OR_DATABASE)
fit_scorecard = Keywords("learner scorecard", _DATA, *_FILE_OR_DATABASE)
explain = Keywords("rulekit.workflows.explanation:ExplainOptions", "learner tree", _DATA, *_FILE_OR_DATABASE)
compare = Keywords(
    "rulekit.workflows.comparison:CompareOptions", _LEARNER, "learner", _DATA, *_FILE_OR_DATABASE
)
write_cases = Keywords("rulekit.compiler:CodeOptions", _READING)
_DISTILLING = ("rulekit.workflows.distilling.options:DistilOptions", "learner", _DATA, *_FILE_OR_DATABASE)
distil = Keywords(*_DISTILLING)
distil_with_fidelity = Keywords(*_DISTILLING)
fidelity = Keywords("rulekit.workflows.distilling.options:FidelityOptions", *_FILE_OR_DATABASE)

predict = Keywords(_READING)
predict_proba = Keywords(_READING)
rule_ids = Keywords(_READING)
rule_reasons = Keywords(_READING)
sums = Keywords(_READING)
points = Keywords(_READING)
reasons = Keywords(_READING)
refit = Keywords("learner scorecard", *_FILE_OR_DATABASE)
diff = Keywords(
    "rulekit.evaluation.diffing.proof:DiffOptions", _OUTCOME, "rulekit.evaluation.groups:RowOptions", _READING
)
evaluate = Keywords(_OUTCOME, "rulekit.evaluation:IntervalOptions", _COUNTING, _READING)
recount = Keywords(_COUNTING, _READING)
monitor = Keywords(_DRIFT, "rulekit.evaluation.drift:MonitorOptions", _READING)
report = Keywords("rulekit.report:ReportOptions", _DRIFT, _COUNTING, _READING)
export = Keywords("target", "rulekit.workflows.deployment:ConnectionOptions")
to_polars = Keywords("target polars")
verify = Keywords(
    "target",
    "rulekit.verification.table:SampleOptions",
    "rulekit.verification.json_lines:CommandOptions",
    _READING,
)
