"""A scorecard prints as a card that parses back, can be edited, and gives reasons."""

import io
import re

import attrs
import polars as pl
import pytest
from hypothesis import given, settings

from rulekit import Band, RulekitError, parse_rules
from support.cli import run
from support.sums import scorecards_and_rows

WRITTEN = """
600 BASE
-40 IF late > 1
+25 IF home = "own"
+10 IF 30 <= age < 60 AND job != "none" (or missing)
TARGET status String CLASSES ("bad", "good") POSITIVE "bad"
LINK logistic SCALE -0.05 OFFSET 29
"""
PLAIN = parse_rules(WRITTEN)
CARD = attrs.evolve(
    PLAIN,
    members=tuple(attrs.evolve(r, support=n) for r, n in zip(PLAIN.members, (2.0, 50.0, 80.0), strict=True)),
    bands=(Band(560, 599, 2.0, 0.5), Band(600, 635, 98.0, 1 / 7)),
)
ROWS = pl.DataFrame(
    {"late": [3, 0, None], "home": ["rent", "own", None], "age": [20, 40, 40], "job": ["none", "a", None]}
)


def test_a_card_reads_as_it_adds_up():
    assert CARD.points(ROWS).to_list() == [560, 635, 610]
    assert CARD.predict(ROWS).to_list() == ["bad", "good", "good"]
    assert CARD.predict_proba(ROWS)["bad"][0] == pytest.approx(0.7310586)
    text = " ".join(str(CARD).split())
    assert '600 BASE 1: -40 IF late > 1 [support 2] 2: +25 IF home = "own" [support 50]' in text
    assert "double with every 13.86 points fewer. It is predicted below a score of 580." in text
    assert "# score 560 570 580 590 600 610 620 630 640 # probability 73.1% 62.2% 50.0%" in text
    assert "# 600 to 635 98 14.3%" in text


@settings(max_examples=80)
@given(scorecards_and_rows())
def test_any_card_parses_back_with_the_same_answers(drawn):
    card, rows = drawn
    parsed = parse_rules(str(card))
    assert str(parsed) == str(card)
    assert (parsed.link, parsed.cutoff) == (card.link, card.cutoff)
    assert parsed.points(rows).equals(card.points(rows))
    assert parsed.predict(rows).equals(card.predict(rows), check_dtypes=True)


def test_statistics_and_a_cutoff_parse_back_without_a_notice(caplog):
    card = attrs.evolve(CARD, cutoff=605)
    assert parse_rules(str(card)) == card
    assert not caplog.messages


@pytest.mark.parametrize(
    ("old", "new", "scores", "supports"),
    [
        ("-40", "-55", [545, 635, 610], [2, 50, 80]),
        ("600  BASE", "0 BASE", [-40, 35, 10], [2, 50, 80]),
        ("late > 1", "late > 3", [600, 635, 610], [None, 50, 80]),
        ("2:", "-1 IF age < 25\n2:", [559, 635, 610], [2, None, 50, 80]),
        ("2:", "#", [560, 610, 610], [2, 80]),
    ],
)
def test_an_edit_takes_effect_and_drops_the_statistics_that_it_changes(old, new, scores, supports, caplog):
    edited = parse_rules(str(CARD).replace(old, new))
    assert edited.points(ROWS).to_list() == scores
    assert [rule.support for rule in edited.members] == supports
    assert not edited.bands
    assert "stale" in caplog.text


def test_points_alone_make_a_card_that_predicts_its_score(caplog):
    card = parse_rules("+2 IF age > 30\n1 IF late > 0\n-1 IF age > 5 AND age < 3")
    assert card.predict(ROWS).to_list() == [1, 2, 2]
    assert caplog.messages == ["Rule 3 (line 3) can never fire: its conditions contradict each other."]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-40", "-4.5", "Line 3, column 1: points must be a whole number"),
        ("600", "2147483647", "the points add up to over"),
        ("-40 IF late > 1", "IF late > 1 THEN -40", "Line 3, column 1: in a scorecard, a rule starts with"),
        ("-40 IF late > 1", "4 IF late > 1 THEN bad", "If that number is an id"),
        ("600 BASE", "600 BASE 1 BASE", "the base is declared twice"),
        ('"good")', '"good", "fair")', "one of two CLASSES"),
        ("LINK", "#", "nothing turns scores into probabilities"),
        ("logistic", "exp", "the link for two classes is logistic"),
        ("-0.05", "0", "a SCALE of 0"),
        ("OFFSET 29", "BANDS (5, 1, 1, 1)", "a band is"),
    ],
)
def test_errors_give_the_place_and_the_cause(old, new, message):
    with pytest.raises(RulekitError, match=re.escape(message)):
        parse_rules(WRITTEN.replace(old, new))


def test_a_protective_rule_that_a_row_misses_is_a_reason():
    no_home = 'home != "own" (or missing)'
    assert CARD.reasons(ROWS).rows() == [
        ("late > 1", no_home, 'age < 30 OR age >= 60 (or missing) OR job = "none"'),
        (None, None, None),
        (no_home, None, None),
    ]
    assert CARD.reasons(ROWS.head(1), top=1).to_dicts() == [{"reason_1": "late > 1"}]
    with pytest.raises(RulekitError, match="Ask for 1 to"):
        CARD.reasons(ROWS, top=0)


@settings(max_examples=60)
@given(scorecards_and_rows())
def test_the_reasons_of_a_row_add_up_to_its_distance_from_the_best_score(drawn):
    card, rows = drawn
    best = card.base_points + sum((min if card.link.scale > 0 else max)(r.points, 0) for r in card.members)
    found = card.reasons(rows, top=len(card.members) + 1)
    for score, texts in zip(card.points(rows), found.rows(), strict=True):
        weights = [reason.weight for reason in card.possible_reasons if reason.text in texts]
        assert sum(weights) == abs(score - best)
        assert len(weights) == len([text for text in texts if text])


def test_a_rule_that_few_rows_meet_matters_less():
    assert CARD.importances()["feature"].to_list() == ["home", "age", "job", "late"]
    assert PLAIN.importances()["feature"][0] == "late"


def test_the_predict_command_adds_points_and_reasons(tmp_path):
    card, rules, rows = tmp_path / "card.rules", tmp_path / "list.rules", tmp_path / "rows.csv"
    card.write_text(str(CARD))
    rules.write_text("IF late > 1 THEN y = a ELSE y = b")
    ROWS.write_csv(rows)
    scored = pl.read_csv(io.StringIO(run("predict", card, rows, "--points", "--reasons", "2").out))
    assert scored.equals(pl.DataFrame([CARD.predict(ROWS), CARD.points(ROWS), *CARD.reasons(ROWS, 2)]))
    assert "a row has no rule id" in run("predict", card, rows, "--rule-id").err
    assert "Only a scorecard" in run("predict", rules, rows, "--points").err


def test_missing_a_bonus_that_few_rows_get_is_the_last_reason():
    late, home, _ = CARD.members
    card = attrs.evolve(CARD, members=(attrs.evolve(home, points=90, support=1.0), late))
    assert card.reasons(ROWS, top=2).row(0) == ("late > 1", 'home != "own" (or missing)')
    assert parse_rules(str(card)).reasons(ROWS).equals(card.reasons(ROWS))
