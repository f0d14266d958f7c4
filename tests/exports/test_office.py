"""Excel and DMN give the model's answers, on LibreOffice, feelin and pyDMNrules."""

import functools
import os
import re
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, reject, settings
from hypothesis import strategies as st

import rulekit
from rulekit import Bound, Column, Interval, OneOf, Outcome, Rule, RulekitError, RuleSet
from rulekit.compiler import CodeOptions, Trial
from rulekit_plugins.targets.dmn import feel
from rulekit_plugins.targets.excel import libreoffice, score_sheet
from support.engines import node_file, program
from support.models import AWKWARD, deep_tree, models_and_rows, wide_tree
from support.needs import (
    CLASSIFICATION_TABLES,
    REGRESSION_TABLES,
    TINY_TABLES,
    lacking,
    need_module,
    shared_table,
)
from support.office import opened, saved, verify_together
from support.sums import large_ensemble, scorecards_and_rows

_SEARCH = int(os.environ.get("SEARCH", 1))
_PYTHON = "RULEKIT_DMN_PYTHON"

POLICY = """
1: IF 30 < age <= 45.5 (or missing) AND plan IN ("a", "007") THEN y = "review" NAME "Mid" REASON "Why"
2: IF age < 18 OR (seen > 2024-03-10 AND flag = TRUE) THEN y = "decline"
3: IF plan != "a, b" AND seen <= 2020-01-01 (or missing) AND "fee (usd)" >= -0.25 THEN y = "decline"
4: ELSE y = "approve"
COLUMNS age Float64 MISSING (40, -999)
"""
CARD = """
600 BASE
+60 IF plan != "a"
-70 IF 2 < calls <= 9 (or missing)
-45 IF calls > 5 AND flag = FALSE
TARGET y String CLASSES ("no", "yes") POSITIVE "yes"
LINK logistic SCALE -0.034657359027997264 OFFSET 19.41
"""
_ENSEMBLE = large_ensemble(300, 2)
_TRICKY = ["=1+1", "@a", "SORT(a)", "_x0041_", "<r>a</r>", "a" * 300, "🙂" * 200, "http://a.example", "a*"]


@pytest.fixture(autouse=True)
def few_rows(monkeypatch):
    """Most of the time that a workbook takes goes to its empty rows."""
    monkeypatch.setattr(score_sheet, "_MOST_ROWS", 3)


@pytest.fixture(params=["feelin", "pyDMNrules"])
def evaluator(request, monkeypatch):
    if request.param == "feelin":
        node_file("feelin")
        monkeypatch.delenv(_PYTHON, raising=False)
    elif not os.environ.get(_PYTHON):
        lacking(f"pyDMNrules, in the Python that {_PYTHON} names")
    return request.param


def written():
    policy, card = rulekit.parse_rules(POLICY), rulekit.parse_rules(CARD)
    return [
        (policy, {"output": "rule_id"}),
        *((card, {"output": output}) for output in ("label", "score", "probability")),
    ]


def drawn(target, count):
    """Random models that the target takes, with their rows and an output."""
    cases = []

    @settings(max_examples=count * _SEARCH, phases=[Phase.generate])
    @given(models_and_rows() | scorecards_and_rows(), st.data())
    def collect(case, data):
        model, rows = case
        own = "score" if isinstance(model, rulekit.Scorecard) else "rule_id"
        options = {"output": data.draw(st.sampled_from(["label", own, "probability"]))}
        if options["output"] == "probability":
            options = options | {"of_class": model.classes[0]} if model.classes else {}
        try:
            code = model.export(target, **options)
        except RulekitError:
            reject()  # refusals do not count as examples
        if not model.inputs and cases:
            reject()
        cases.append((model, {"data": rows, "code": code, **options}))

    collect()
    return cases


@functools.cache
def fitted():
    cases = []
    for name in CLASSIFICATION_TABLES + REGRESSION_TABLES + TINY_TABLES:
        frame, target = shared_table(name)
        model = rulekit.fit(frame.head(2000), target, max_leaves=8, prune="none")
        cases.append((model, {"data": frame.head(100)}))
    return cases


def odd_names(texts):
    """Each text is a column's name, a category and a label at once."""
    rules = [
        Rule(at, (OneOf(text, (text,)),), Outcome(text), reason=text) for at, text in enumerate(texts, 1)
    ]
    return RuleSet(
        target=Column(" ".join(texts), "String"),
        classes=(*texts, "none"),
        features=tuple(Column(text, "String") for text in texts),
        members=(*rules, Rule(0, (), Outcome("none"))),
    )


def long_list(n_rules):
    rules = [Rule(at, (Interval("x", high=Bound(at, True)),), Outcome(float(at))) for at in range(n_rules)]
    members = (*rules, Rule(n_rules, (), Outcome(-1.0)))
    return RuleSet(
        target=Column("y", "Float64"), classes=(), features=(Column("x", "Int64"),), members=members
    )


def assert_exact(verifications, whole=False):
    for verification in verifications:
        assert verification.ok, verification
        assert not whole or verification.n_rules_reached == verification.n_rules, verification


@pytest.mark.parametrize("target", ["excel", "excel-formula"])
def test_libreoffice_gives_the_answers_of_any_model(target):
    assert_exact(verify_together(target, drawn(target, 12)))


def test_a_workbook_is_exact_for_every_kind_of_rule_and_text():
    policy, card = rulekit.parse_rules(POLICY), rulekit.parse_rules(CARD)
    moments = rulekit.parse_rules("IF t > 2024-03-10T09:30:00.25 THEN y = 0.30000000000000004\nELSE y = 0.1")
    texts = [text for text in AWKWARD + _TRICKY if "\r" not in text]
    many = rulekit.parse_rules(f"IF x NOT IN {tuple(f'c{at}' for at in range(400))} THEN y = 1\nELSE y = 2")
    rows = pl.DataFrame({"t": [datetime(2024, 3, 10, 9, 30, 0, 1000 * at) for at in (249, 250, 251)]})
    cases = [
        *written(),
        (policy, {"output": "reason"}),
        (card, {"output": "reasons", "top": 2}),
        (moments, {"data": rows}),
        *((model, {}) for model in (odd_names(texts), many, deep_tree(150), long_list(200))),
    ]
    edited = opened(policy.export("excel"))
    edited["Rules"]["B7"] = "age < 21"
    wrong = rulekit.parse_rules(POLICY.replace("45.5", "45.500001")).export("excel")
    cases += [(policy, {"code": saved(edited)}), (policy, {"code": wrong})]
    *exact, stale, moved = verify_together("excel", cases)
    assert_exact(exact, whole=True)
    assert {one.actual for one in stale.disagreements} == {""}  # no answers from rules that are out of date
    assert moved.disagreements


def test_a_workbook_is_exact_on_the_shared_tables():
    assert_exact(verify_together("excel", fitted()))


def test_the_bare_formula_reads_the_cells_that_it_is_given():
    cells = {"plan": "$F9", "calls": "B9", "flag": "C9"}
    moved = (rulekit.parse_rules(CARD), {"cells": cells, "output": "score"})
    assert_exact(verify_together("excel-formula", [*written(), moved]), whole=True)


@pytest.mark.parametrize(
    ("make", "size"), [(wide_tree, 1000), (deep_tree, 300), (long_list, 600), (odd_names, _TRICKY)]
)
def test_formulas_stay_within_the_limits_of_excel(make, size):
    model = make(size)
    cells = [cell for row in opened(model.export("excel"))["Score"].iter_rows() for cell in row]
    formulas = [cell.value for cell in cells if cell.data_type == "f"]
    assert len(formulas) > 5
    for formula in formulas:
        assert len(formula.encode("utf-16-le")) <= 2 * 8192
        texts = re.compile(r'"(?:[^"]|"")*"')
        assert all(len(text.encode("utf-16-le")) <= 2 * 257 for text in texts.findall(formula))
        arguments = [0]
        for mark in re.findall("[(),]", texts.sub("", formula)):
            if mark == "(":
                arguments.append(1)
            elif mark == ",":
                arguments[-1] += 1
            else:
                assert arguments.pop() <= 255
            assert len(arguments) <= 65


def test_a_users_text_is_never_a_formula_or_a_link():
    book = opened(odd_names(_TRICKY).export("excel"))
    cells = [cell for name in ("Rules", "Model") for row in book[name].iter_rows() for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
    assert book["Rules"]["C6"].value == "=1+1"


def test_the_same_model_gives_the_same_bytes():
    model = rulekit.parse_rules(CARD)
    assert model.export("excel") == model.export("excel")
    properties = opened(model.export("excel")).properties
    assert properties.created.year == properties.modified.year == 2000


@pytest.mark.parametrize(
    ("target", "model", "why"),
    [
        *((target, _ENSEMBLE, "ensemble") for target in ("excel", "excel-formula", "dmn")),
        ("excel", "x > 0.30000000000000004", "15 digits"),
        ("excel", "x = 1234567890123456\nCOLUMNS x Int64", "15 digits"),
        ("excel", "x > 1899-01-01", "March 1900"),
        ("excel", "x > 2024-01-01T00:00:00Z", "time zone"),
        ("excel-formula", long_list(70), "64 levels"),
        ("excel-formula", wide_tree(600), "8,192 characters"),
        ("dmn", 'x = "a\\"b"', "disagree"),
        ("dmn", "x > 2024-01-01T00:00:00", "datetime"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_says_why(target, model, why):
    if isinstance(model, str):
        test, _, declaration = model.partition("\n")
        model = rulekit.parse_rules(f"IF {test} THEN y = 1\nELSE y = 2\n{declaration}")
    with pytest.raises(RulekitError, match=why):
        model.export(target)


@pytest.mark.parametrize("evaluator", ["feelin"], indirect=True)  # pyDMNrules takes seconds to start
def test_dmn_gives_the_answers_of_any_model(evaluator):
    assert_exact(model.verify("dmn", **options) for model, options in drawn("dmn", 12))


@pytest.mark.parametrize("case", [0, 2], ids=["list", "score"])
def test_dmn_is_exact_for_every_kind_of_rule(evaluator, case):
    model, options = written()[case]
    assert_exact([model.verify("dmn", **options)], whole=True)


@pytest.mark.parametrize("output", ["label", "probability", "reasons"])
def test_dmn_gives_only_the_score_of_a_card(output):
    with pytest.raises(RulekitError, match="Set the output to 'score'"):
        rulekit.parse_rules(CARD).export("dmn", output=output)


def test_dmn_keeps_odd_text_as_data(evaluator):
    texts = [text for text in AWKWARD + _TRICKY if feel.is_plain(text)]
    model = odd_names(texts if evaluator == "feelin" else texts[:12:3])
    assert_exact([model.verify("dmn")], whole=True)


@pytest.mark.parametrize("evaluator", ["feelin"], indirect=True)
def test_a_wrong_dmn_table_is_caught(evaluator):
    wrong = rulekit.parse_rules(CARD.replace("<= 9", "< 9")).export("dmn", output="score")
    assert not rulekit.parse_rules(CARD).verify("dmn", code=wrong, output="score").ok


@pytest.mark.parametrize("evaluator", ["feelin"], indirect=True)
def test_dmn_is_exact_on_the_shared_tables(evaluator):
    assert_exact(model.verify("dmn", **options) for model, options in fitted())


def test_dmn_is_valid_against_the_schema():
    schemas = Path(node_file("dmn-moddle")).parents[1] / "resources" / "dmn" / "xsd"
    etree = need_module("lxml.etree")
    schema = etree.XMLSchema(file=str(schemas / "DMN13.xsd"))
    codes = [model.export("dmn", **options) for model, options in written()[::2]]
    for code in [*codes, *(options["code"] for _, options in drawn("dmn", 10))]:
        schema.assertValid(etree.fromstring(code.encode()))


@pytest.mark.parametrize("evaluator", ["feelin"], indirect=True)
def test_dmn_is_exact_for_a_tree_of_5000_leaves(evaluator):
    assert_exact([wide_tree(5000).verify("dmn", output="rule_id")], whole=True)


def test_a_workbook_is_exact_for_a_tree_of_5000_leaves():
    """On random rows and the thresholds' own values: all of its 40,000 probes would take minutes."""
    program("soffice")
    need_module("lxml")
    model, options = wide_tree(5000), CodeOptions(output="rule_id")
    tenths = np.random.default_rng(0).integers(0, 11, (len(model.inputs), 1000)) / 10
    rows = pl.DataFrame(dict(zip(model.inputs, tenths, strict=True))).select(pl.all().replace(1.0, None))
    answers = libreoffice.run_workbook(Trial(model.export("excel"), rows, model, options))
    assert answers == model.rule_ids(rows).to_list()
