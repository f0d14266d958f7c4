"""The sheet of rules in an exported workbook reads back, as it was or as a person has edited it."""

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, reject, settings

import rulekit
from rulekit import RulekitError
from rulekit_plugins.targets.excel import score_sheet
from support.models import models_and_rows
from support.office import opened, saved
from support.sums import scorecards_and_rows

POLICY = """
1: IF age < 18 OR (debt > 5 AND plan = "a OR b") THEN y = "decline" NAME "Young" REASON "Too young"
2: IF age <= 30 (or missing) AND debt > 2 THEN y = "review"
3: ELSE y = "approve"
"""
CARD = "600 BASE\n1: +60 IF age > 30\n2: -70 IF debt > 2"


@pytest.fixture(autouse=True)
def few_rows(monkeypatch):
    monkeypatch.setattr(score_sheet, "_MOST_ROWS", 1)


@pytest.fixture
def read_back(tmp_path):
    def read(model, edit=None, **cells):
        content = (rulekit.parse_rules(model) if isinstance(model, str) else model).export("excel")
        if edit or cells:
            book = opened(content)
            if edit:
                edit(book["Rules"])
            for cell, value in cells.items():
                book["Rules"][cell] = value
            content = saved(book)
        (tmp_path / "rules.xlsx").write_bytes(content)
        return rulekit.import_model(tmp_path / "rules.xlsx")

    return read


def fitted(learn, target, **options):
    x = np.random.default_rng(0).random((2, 300)).round(2)
    frame = pl.DataFrame(
        {"a": x[0], "b": x[1], "y": x.sum(axis=0) / 3 if target == "number" else x[0] > x[1]}
    )
    return learn(frame, "y", **options)


def test_any_model_reads_back_with_the_same_answers(read_back):
    @settings(max_examples=20, phases=[Phase.generate])
    @given(models_and_rows() | scorecards_and_rows())
    def check(case):
        model, rows = case
        try:
            model.export("excel")
        except RulekitError:
            reject()
        assert read_back(model).predict(rows).to_list() == model.predict(rows).to_list()

    check()


def test_names_reasons_and_statistics_come_back(read_back):
    for model in (
        rulekit.parse_rules(POLICY),
        fitted(rulekit.fit, "class"),
        fitted(rulekit.fit_scorecard, "class"),
    ):
        assert read_back(model).export("rules") == model.export("rules")


def test_an_edit_drops_only_the_statistics_that_it_makes_stale(read_back):
    model = fitted(rulekit.fit, "number", max_leaves=3)
    edited = read_back(model, B8="Otherwise")
    assert [rule.outcome.support is None for rule in edited.members] == [False, False, True]
    assert [one.prediction for one in edited.outcomes.values()] == [
        one.prediction for one in model.outcomes.values()
    ]


def test_rules_can_be_changed_added_and_removed(read_back):
    def edit(sheet):
        sheet.delete_rows(7)
        sheet.insert_rows(6, 2)

    edited = read_back(POLICY, edit, B6="debt > 90\nand age > 1", C6="decline", E6="Owes", B8="age < 21")
    expected = """
        4: IF debt > 90 AND age > 1 THEN y = "decline" REASON "Owes"
        1: IF age < 21 THEN y = "decline" NAME "Young" REASON "Too young"
        3: ELSE y = "approve"
    """
    assert edited.members == rulekit.parse_rules(expected).members
    card = read_back(CARD, C6=500, C8=-10, B9="age IS MISSING", C9=5)
    assert card.points({"age": [None, 40.0], "debt": [3.0, 0.0]}).to_list() == [495, 560]


@pytest.mark.parametrize(
    ("model", "cell", "value", "why"),
    [
        (POLICY, "B7", "age <= ", "expected a value"),
        (POLICY, "B7", 'age > "old"', "old"),
        (POLICY, "B7", "age > 3 # OR debt > 1", "only the tests"),
        (POLICY, "B7", None, "empty"),
        (POLICY, "C7", None, "empty"),
        (POLICY, "A7", 1, "already a rule 1"),
        (POLICY, "A7", "two", "whole number"),
        (CARD, "C7", 1.5, "whole number"),
        (CARD, "B7", "age >", "expected a value"),
        (CARD, "B7", "age > 1 AND", "expected"),
    ],
    ids=range(10),
)
def test_an_error_names_the_cell(read_back, model, cell, value, why):
    with pytest.raises(RulekitError, match=f"^Cell {cell} of the sheet Rules.*{why}"):
        read_back(model, **{cell: value})


def test_a_notice_names_the_cell(read_back, caplog):
    read_back(POLICY, B7="age < 10")
    assert "Rule 2 (cell A7) can never fire" in caplog.text


def test_another_file_is_refused(tmp_path):
    path = tmp_path / "rules.xlsx"
    pl.DataFrame({"a": [1]}).write_excel(path)
    with pytest.raises(RulekitError, match="lacks the sheet"):
        rulekit.import_model(path)
    path.write_text("no workbook")
    with pytest.raises(RulekitError, match="Cannot read"):
        rulekit.import_model(path)
