"""Rules print as text that parses back, and people can edit it or write it from nothing."""

import re
from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulekit
from rulekit import RulekitError, parse_rules
from support.models import deep_tree, models_and_rows
from support.needs import EXAMPLES
from support.sums import scorecards_and_rows

WRITTEN = """
# Comments and line breaks are free.
IF age >= 65 AND plan IN ('basic', "it's") THEN risk = high
if joined between 2020-01-01 and 2020-12-31 and vip = true
    then risk = low
IF 18 <= age < 30 (or missing) THEN risk = "medium"
ELSE risk = low
"""
COUNTED_ROWS = pl.DataFrame({"x": range(10), "y": list("aaabbbbccb")})
COUNTED = parse_rules("IF x <= 2 THEN y = a\nIF x <= 6 THEN y = b\nELSE y = c").recount(COUNTED_ROWS)
PIECES = [
    *["IF", "THEN", "ELSE", "AND", "OR", "NOT", "IN", "IS", "BETWEEN", "MISSING", "UNSEEN", "TRUE", "TARGET"],
    *[
        "COLUMNS",
        "CLASSES",
        "CHECKSUMS",
        "support",
        "confidence",
        "sd",
        "Int64",
        "UInt8",
        "Float32",
        "String",
    ],
    *[
        "Enum",
        "Boolean",
        "Date",
        "Datetime",
        "Decimal",
        '"us"',
        '"Mars/Base"',
        '"UTC"',
        "x",
        "y",
        '"a"',
        '""',
    ],
    *["BASE", "LINK", "logistic", "exp", "SCALE", "OFFSET", "CUTOFF", "BANDS", "COUNTS", "PER", "of", "+5"],
    *[
        "1e-320",
        "2147483647",
        "0",
        "-1",
        "2.5",
        "1e999",
        "1e308",
        "9" * 50,
        "2024-02-30",
        "0001-01-01T00:00+23:00",
        "2024-01-01",
    ],
    *"<>=()[],:*+%#\"'\\\n",
    *["<=", "!=", '"\\ud800"', "\x00", "²", "٣"],
]


@settings(max_examples=150)
@given(models_and_rows())
def test_text_parsed_and_printed_again_is_the_same_with_the_same_answers(drawn):
    model, rows = drawn
    text = model.export("rules")
    parsed = parse_rules(text)
    assert parsed.export("rules") == text
    assert parsed.predict(rows).equals(model.predict(rows), check_dtypes=True)
    assert parsed.rule_ids(rows).equals(model.rule_ids(rows))
    if model.classes:
        assert parsed.predict_proba(rows).equals(model.predict_proba(rows))


def parses_or_is_refused(text):
    try:
        model = parse_rules(text)
    except RulekitError as error:
        assert re.match(r"Line \d+, column \d+: ", str(error))
    else:
        printed = model.export("rules")
        assert parse_rules(printed).export("rules") == printed


@settings(max_examples=200)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join))
def test_arbitrary_text_gives_rules_or_an_error_with_its_place(text):
    parses_or_is_refused(text)


@settings(max_examples=100)
@given(models_and_rows() | scorecards_and_rows(), st.randoms(use_true_random=True))
def test_mistyped_rules_give_rules_or_an_error_with_its_place(drawn, random):
    words = re.split(r"([ ,()\[\]])", drawn[0].export("rules"))
    for _ in range(10):
        at = random.randrange(len(words))
        new = random.choice([[], [random.choice(PIECES)], [random.choice(words)]])
        parses_or_is_refused("".join([*words[:at], *new, *words[at + 1 :]]))


@pytest.mark.parametrize("learn", [rulekit.fit, rulekit.fit_rules])
@pytest.mark.parametrize("target", ["churn", "monthly_charge"])
def test_a_fitted_model_parses_back_without_a_notice(learn, target, caplog):
    frame = pl.read_csv(EXAMPLES / "churn.csv", n_rows=400).drop("customer_id").drop_nulls(target)
    model = learn(frame, target)
    caplog.clear()
    parsed = parse_rules(str(model))
    assert str(parsed) == str(model)
    assert parsed.predict(frame).equals(model.predict(frame))
    assert not caplog.messages


def test_a_deep_tree_parses_back():
    tree, rows = deep_tree(1200), pl.DataFrame({"x": [-200.0, -3.05, 0.0, 77.7, None]})
    assert parse_rules(str(tree)).predict(rows).equals(tree.predict(rows))


def test_rules_written_from_nothing_take_their_types_from_their_values():
    rows = pl.DataFrame(
        {
            "age": [70, 70, 18, None, 30],
            "plan": ["it's", "gold", None, "basic", "basic"],
            "joined": [None, date(2020, 12, 31), date(2021, 1, 1), None, None],
            "vip": [False, True, True, None, False],
        }
    )
    model = parse_rules(WRITTEN)
    assert model.rule_ids(rows).to_list() == [1, 2, 3, 3, 4]
    assert model.predict(rows).to_list() == ["high", "low", "medium", "medium", "low"]


def test_a_fraction_on_a_whole_number_column_keeps_its_meaning():
    model = parse_rules("IF n >= 2.5 THEN y = a\nIF n < -0.5 THEN y = b\nELSE y = c\nCOLUMNS n Int64")
    assert model.predict(pl.DataFrame({"n": [-1, 0, 2, 3]})).to_list() == list("bcca")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("IF x > 1 y = a", "Line 1, column 10: expected AND, OR or THEN"),
        ("ELSE y = a\nIF x > THEN y = b", "Line 2, column 8: expected a value"),
        ('IF x = "open THEN y = a', "Line 1, column 8: this quote is not closed"),
        ("IF x > 1 OR THEN y = a", "Line 1, column 13: expected a column's name"),
        ("IF x > 1 THEN y = a\nELSE z = b", "Line 2, column 6: the rules predict 'y'"),
        ("1: IF x > 1 THEN y = a\n1: ELSE y = b", "Line 2, column 1: there is already a rule 1"),
        ("IF x > 1 THEN y = a", "no rule takes rows where x <= 1"),
        ("IF x > a THEN y = a ELSE y = b", "'x' is String, which has no order"),
        ("IF x IN (1,000, 2,000) THEN y = a ELSE y = b", "Line 1, column 12: '000' starts with a zero"),
        ("IF zip = 01067 THEN y = a ELSE y = b", "Put a code in quotes"),
        ("IF z > 1 AND x > 1 OR x IS NULL THEN y = a ELSE y = b", "column 20: beside AND, this OR"),
        ('IF x > 1 THEN y = a TARGET y String CLASSES ("a", "b")', "End the rules with ELSE"),
        ("ELSE y = a COLUMNS x Flaot64", "Did you mean 'Float64'?"),
        pytest.param("IF x > " + "1" * 200_000 + "a", "Line 1, column 8: cannot read", id="endless digits"),
        ("", "Line 1, column 1: expected a rule"),
    ],
)
def test_errors_give_the_place_and_the_cause(text, message):
    with pytest.raises(RulekitError, match=re.escape(message)):
        parse_rules(text)


def test_rules_that_can_never_fire_are_reported(caplog):
    parse_rules(
        """IF x <= 5 THEN y = a
        IF x > 5 AND c = "p" THEN y = b
        IF x > 3 AND c = "p" THEN y = a
        IF x > 9 AND x < 7 THEN y = b
        IF c = "p" THEN y = a
        ELSE y = c"""
    )
    assert caplog.messages == [
        "Rule 3 (line 3) can never fire: the rules above take all its rows.",
        "Rule 4 (line 4) can never fire: its conditions contradict each other.",
    ]  # rule 5 still takes the rows with no x


def test_or_is_missing_is_taken_where_it_has_one_meaning():
    for tests in ("x > 1 OR x IS NULL", "z > 1 AND (x > 1 OR x IS NULL)"):
        assert "x > 1 (or missing) THEN" in str(parse_rules(f"IF {tests} THEN y = a ELSE y = b"))


def test_a_bare_word_in_a_test_is_announced_as_text(caplog):
    parse_rules("IF billed = paid THEN y = a ELSE y = b")
    assert caplog.messages == ["Line 1 takes paid as text, never as a column. Put it in quotes."]


def stale_ids(text):
    return [rule.id for rule in parse_rules(text).members if rule.outcome.support is None]


@pytest.mark.parametrize(
    ("old", "new", "stale"),
    [
        ("x <= 6", "x <= 7", [2, 3]),
        ("x <= 2", "x <= 2 (or missing)", [1, 2, 3]),
        ('THEN y = "b"', 'THEN y = "c"', [2]),
        ("support 4", "support 40", [2]),
        ("1: IF", "IF x = 0 THEN y = c\n1: IF", [4, 1, 2, 3]),
        ("CHECKSUMS", "#", [1, 2, 3]),
        ("x <= 6", "x<=6.0 # a remark\n", []),
    ],
)
def test_an_edit_drops_just_the_statistics_that_it_may_have_changed(old, new, stale):
    assert old in str(COUNTED)
    assert stale_ids(str(COUNTED).replace(old, new)) == stale


def test_stale_probabilities_are_refused_until_they_are_counted_again(tmp_path, caplog):
    parse_rules(str(COUNTED).replace("x <= 6", "x <= 7")).save(tmp_path / "edited.json")
    assert "rules 2, 3 stale" in caplog.text
    edited = rulekit.load(tmp_path / "edited.json")
    assert "CASE" in edited.export("sql", dialect="duckdb")
    with pytest.raises(RulekitError, match="recount"):
        edited.export("sql", dialect="duckdb", output="probability", of_class="a")
    with pytest.raises(RulekitError, match="recount"):
        edited.predict_proba(COUNTED_ROWS)
    assert edited.recount(COUNTED_ROWS).predict_proba(COUNTED_ROWS).row(7) == (0, 0.8, 0.2)


def test_a_gap_that_an_edit_opens_in_a_tree_is_named_and_closed(caplog):
    text = str(rulekit.fit(pl.DataFrame({"x": range(10), "y": list("aaaabbbbbb")}), "y", prune=None))
    model = parse_rules(text.replace("x <= 3", "x <= 1"))
    assert "no rule takes rows where 1 < x <= 3" in caplog.text
    assert model.rule_ids(pl.DataFrame({"x": [1, 2, 4]})).to_list() == [1, 3, 2]


RARE_ROWS = pl.DataFrame({"x": range(1000), "y": ["bad"] * 20 + ["good"] * 977 + ["bad"] * 3})
RARE = parse_rules(
    'IF x < 100 THEN y = good ELSE y = good TARGET y String CLASSES ("bad", "good") POSITIVE "bad"'
)


def test_two_classes_print_the_rate_and_lift_of_the_event():
    text = str(RARE.recount(RARE_ROWS))
    assert '1: IF x < 100 THEN y = "good"  ["bad" 20.0% (20 of 100), lift 8.70]' in text
    assert '2: ELSE y = "good"  ["bad" 0.33% (3 of 900), lift 0.14]' in text
    assert "COUNTS" not in text
    assert parse_rules(text).positive == "bad"


@pytest.mark.parametrize("weight", [1.0, 1 / 3, 1e-9, 1e17 / 7])
def test_few_digits_give_back_every_probability(weight):
    model = RARE.recount(RARE_ROWS.with_columns(w=weight), weights="w")
    assert not re.search(r"\[.*\.\d{5}", str(model))
    assert parse_rules(str(model)).members == model.members


@pytest.mark.parametrize("weight", [1.0, 1 / 3])
@pytest.mark.parametrize(
    ("old", "new"), [("20.0%", "30.0%"), ("20.0% (", "20.0% (1"), ('["bad" 20', '["good" 20')]
)
def test_an_edited_rate_is_stale(old, new, weight):
    text = str(RARE.recount(RARE_ROWS.with_columns(w=weight), weights="w"))
    assert stale_ids(text.replace(old, new)) == [1]


def test_the_exposure_of_a_rate_is_kept():
    model = parse_rules("IF x < 1 THEN n = 0.5 ELSE n = 0.1 TARGET n Float64 PER years")
    assert parse_rules(str(model)).exposure == "years"


def test_a_typeset_sign_is_told_its_plain_form():
    with pytest.raises(rulekit.RulekitError, match="write >= in place of"):
        rulekit.parse_rules("IF x \u2265 1 THEN y = 1 ELSE y = 0")
