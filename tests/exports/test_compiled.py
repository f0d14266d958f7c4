"""Java, C, Go and C# give the model's answers on their own compilers, which find nothing to warn of."""

import functools
import os
import subprocess
from datetime import UTC, date, datetime
from decimal import Decimal

import attrs
import polars as pl
import pytest
from hypothesis import Phase, given, reject, settings
from hypothesis import strategies as st

import rulekit
from rulekit import Bound, Column, Interval, IsMissing, Link, OneOf, Outcome, PointRule, Rule, RuleSet
from support.engines import program
from support.models import AWKWARD, deep_tree, models_and_rows, wide_tree
from support.needs import CLASSIFICATION_TABLES, REGRESSION_TABLES, TINY_TABLES, shared_table
from support.sums import large_ensemble, sums_and_rows

_COMPILERS = {"java": "javac", "c": "cc", "go": "go", "csharp": "mcs"}
# For a longer search, with every public table in every language: SEARCH=10 pytest ...
_SEARCH = int(os.environ.get("SEARCH", 1))
_EXAMPLES = {"java": 4, "c": 20, "go": 6, "csharp": 4}
slow = pytest.mark.skipif(not {"CI", "SEARCH"} & set(os.environ), reason="compiles much; set SEARCH=1")

_PAIRS = [
    (pl.Float64(), (-0.1, 1e300)),
    (pl.Float32(), (5e-324, 0.5)),
    (pl.Int64(), (-(2**63), 2**53 + 1)),
    (pl.UInt64(), (0, 2**64 - 2)),
    (pl.Decimal(12, 2), (Decimal("-0.10"), Decimal("1234567890.12"))),
    (pl.Date(), (date(1950, 3, 1), date(2100, 1, 1))),
    (pl.Datetime("us"), (datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(2024, 3, 10, 2, 30))),
    (pl.Datetime("us", "Asia/Kolkata"), (datetime(1960, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, tzinfo=UTC))),
    (pl.Boolean(), (False, True)),
    (pl.String(), ("", "é")),
]


@pytest.fixture(params=_COMPILERS)
def language(request):
    program(_COMPILERS[request.param])
    return request.param


@pytest.fixture
def check(language, tmp_path):
    """The harness compiles with warnings on, and gives any as a note."""

    def verify(model, data=None, **options):
        code = model.export(language, **options)
        verification = model.verify(language, code=code, data=data, **options)
        assert verification.ok, f"{verification}\n{code[:5000]}"
        assert "warned" not in str(verification), verification
        if language == "go":
            (tmp_path / "model.go").write_bytes(code.encode())
            for command in (["gofmt", "-d"], ["go", "vet"]):
                done = subprocess.run([*command, "model.go"], cwd=tmp_path, capture_output=True, text=True)
                # A drawn rule may ask for two values at once, and vet is right to suspect that.
                said = (done.stdout + done.stderr).splitlines()
                assert not [line for line in said if line[:1] != "#" and "suspect and" not in line]
        return verification

    return verify


def _card(conditions, features, link=None):
    """No two rules have the same points, so the score shows a wrong answer to any one test."""
    return rulekit.Scorecard(
        target=Column("y", "Float64"),
        classes=(),
        features=tuple(features),
        base_points=3,
        members=tuple(PointRule(at + 1, (test,), at + 1) for at, test in enumerate(conditions)),
        link=link or Link("identity", 0.1, 0.7),
    )


def test_every_type_under_every_kind_of_test(check):
    """The link is a product and a sum, which a compiler must not fuse or fold."""
    features = [Column.of(f"x{at}", dtype) for at, (dtype, _) in enumerate(_PAIRS)]
    conditions = []
    for column, (_, (low, high)) in zip(features, _PAIRS, strict=True):
        for flag in (False, True):
            conditions += [IsMissing(column.name, flag), OneOf(column.name, (low,), flag, flag)]
            conditions.append(OneOf(column.name, (low, high), not flag, flag))
            if column.ordered:
                ends = Bound(low, flag), Bound(high, flag)
                conditions += [Interval(column.name, *ends, flag), Interval(column.name, ends[0], None, flag)]
                conditions.append(Interval(column.name, None, ends[1], flag))
    features.append(Column("coded", "Float64", missing_codes=(-999.0,)))
    conditions += [Interval("coded", None, Bound(1.0, True), flag) for flag in (False, True)]
    check(_card(conditions, features))


@slow
def test_any_model_and_output(language, check):
    @settings(max_examples=_EXAMPLES[language] * _SEARCH, phases=[Phase.generate])
    @given(models_and_rows() | sums_and_rows(), st.data())
    def run(case, data):
        model, rows = case
        outputs = ["label", "probability", "rule_id", "reason", "score", "reasons"]
        options = {"output": data.draw(st.sampled_from(outputs))}
        if options["output"] == "probability" and model.classes:
            options["of_class"] = data.draw(st.sampled_from(model.classes))
        try:
            model.export(language, **options)
        except rulekit.RulekitError:
            reject()
        check(model, rows, **options)

    run()


@slow
def test_odd_names_and_categories_stay_data(check):
    odd = [
        *AWKWARD,
        "??/",
        "???=",
        "\\u0022",
        "\\é",
        "''",
        "é1",
        "class",
        "Class",
        "int",
        "Row",
        "row",
        "v",
        "2",
    ]
    rules = [
        Rule(number, (OneOf(name, (name,)), OneOf("all", tuple(odd))), Outcome(name))
        for number, name in enumerate(odd, 1)
    ]
    model = RuleSet(
        target=Column(" ".join(odd), "String"),
        classes=(*odd, "none"),
        features=tuple(Column(name, "String") for name in [*odd, "all"]),
        method=" ".join(odd),
        members=(*rules, Rule(0, (), Outcome("none"))),
    )
    assert check(model).n_rules_reached == model.n_rules


@slow
def test_reasons_with_a_set_too_long_for_one_function(language, check):
    conditions = [OneOf("shop", tuple(f"shop {at}" for at in range(350))), OneOf("n", tuple(range(9)), True)]
    named = {"c": {"prefix": "risk"}, "go": {"package": "risk"}}
    options = named.get(language, {"package": "com.example", "class_name": "Risk"})
    card = _card(conditions, [Column("shop", "String"), Column("n", "Int32")])
    check(card, output="reasons", top=1, **options)


@pytest.mark.parametrize("language", ["c", pytest.param("java", marks=slow)], indirect=True)
def test_a_table_of_nodes_takes_every_type(check):
    """C and Java walk a large ensemble. Its last batch of trees is not full."""
    features = tuple(Column.of(f"x{at}", dtype) for at, (dtype, _) in enumerate([*_PAIRS, (pl.Int8(), ())]))
    splits = [rulekit.MissingSplit("x0"), rulekit.CategorySplit("x9", (tuple("abcdef"), ("g",)), 0, 1)]
    splits += [rulekit.ThresholdSplit("x0", at, side) for at in (0.0, -0.0, -5e-324) for side in (0, 1)]
    for column, (_, values) in zip(features, [*_PAIRS, (None, (-3, 0))], strict=True):
        if column.ordered:
            splits += [rulekit.ThresholdSplit(column.name, at, side) for at in values for side in (0, 1)]
    trees = tuple(
        rulekit.EnsembleTree((split, None, splits[at - 7], None, None), ((0.1 * at, -0.3, 1 / (at + 1)),))
        for at, split in enumerate(splits)
    )
    model = attrs.evolve(large_ensemble(1, 2), features=features, trees=trees)
    assert "add_trees" in model.export("c")
    check(model, output="score")


@functools.cache
def _large(name):
    return {"wide": lambda: wide_tree(5000), "ensemble": lambda: large_ensemble(300, 31)}[name]()


@slow
@pytest.mark.parametrize(("name", "output"), [("wide", "rule_id"), ("ensemble", "score")])
def test_large_models_compile(check, name, output):
    check(_large(name), output=output)


@slow
def test_models_of_public_tables(language, check):
    """The languages share the tables out."""
    names = CLASSIFICATION_TABLES + REGRESSION_TABLES + TINY_TABLES
    for name in names if _SEARCH > 1 else names[list(_COMPILERS).index(language) :: len(_COMPILERS)]:
        frame, target = shared_table(name)
        model = rulekit.fit(frame, target=target, max_leaves=40, prune=None)
        assert check(model, frame.head(500)).n_data_rows == min(frame.height, 500)


def test_a_changed_file_is_caught():
    program("cc")
    model = deep_tree(300)
    code = model.export("c", prefix="deep")
    assert model.verify("c", code=code).ok
    assert not model.verify("c", code=code.replace(" > ", " >= ").replace(" <= ", " < ")).ok
    with pytest.raises(rulekit.RulekitError, match="does not compile"):
        model.verify("c", code=code.replace("return", "retrun"))


@pytest.mark.parametrize(
    ("target", "rules", "options", "message"),
    [
        ("go", "IF x > 1 THEN y = 1\nELSE y = 0\nCOLUMNS x Int128", {}, "128-bit"),
        ("c", 'IF x = "a\\u0000b" THEN y = 1\nELSE y = 0', {}, "cannot hold"),
        ("c", "IF x > 0.1 THEN y = 1\nELSE y = 0\nCOLUMNS x Decimal(38, 20)", {}, "cannot hold"),
        ("java", "ELSE y = 0", {"class_name": "A {} class B"}, "class_name"),
        ("java", "ELSE y = 0", {"class_name": "String"}, "class_name"),
        ("csharp", "ELSE y = 0", {"package": "a..b"}, "package"),
    ],
)
def test_refusals_say_why(target, rules, options, message):
    with pytest.raises(rulekit.RulekitError, match=message):
        rulekit.parse_rules(rules).export(target, **options)


def test_a_missing_compiler_is_not_a_verdict(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(rulekit.CannotRun, match="JDK"):
        deep_tree(2).verify("java")
