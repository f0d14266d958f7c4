"""With no data, `diff` must agree with trying every row."""

import itertools
import math
from datetime import date, datetime
from decimal import Decimal

import attrs
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulekit
from rulekit import Column, IsMissing, Outcome, Rule, RuleSet, Tree, diff, parse_rules
from support import loans
from support.models import _grown, draw_condition, draw_split, models_and_rows, wide_tree

LABELS = ("a", "b", "c")
DAYS = [date(2024, 1, day) for day in (1, 2, 4)]
HOURS = [datetime(2024, 1, 1), datetime(2024, 1, 2), datetime(2024, 1, 2, 12)]
INTEGER = Column("n", "Int64"), [0, 1, 3]
FLOAT = Column("n", "Float64"), [0.0, 0.5, 1.0, 3.0]
DECIMAL = Column("n", "Decimal", 5, 1), [Decimal("0.0"), Decimal("0.1"), Decimal("1.0")]
DATE, TIME = (Column("n", "Date"), DAYS), (Column("n", "Datetime", time_unit="us"), HOURS)
WHOLE = list(range(-1, 5))
TENTHS = [Decimal(tenths) / 10 for tenths in (-1, 0, 1, 2, 5, 6, 10, 11, 30, 31)]
# Two ways to type a column, and values from every range that their constants make.
TYPINGS = [
    (INTEGER, INTEGER, WHOLE),
    (INTEGER, FLOAT, WHOLE),
    (FLOAT, FLOAT, [-1, 0, 0.2, 0.5, 0.7, 1, 2, 3, math.inf, math.nan]),
    (DECIMAL, (FLOAT[0], [0.1, 0.5, 1.0]), TENTHS),
    (DECIMAL, INTEGER, TENTHS),
    (DATE, DATE, [date(2023, 12, 31), *(date(2024, 1, day) for day in range(1, 6))]),
    (
        DATE,
        TIME,
        [datetime(2023, 1, 1), *(datetime(2024, 1, d, h) for d in range(1, 6) for h in (0, 6, 12, 18))],
    ),
]


def draw_model(draw, number):
    column, constants = number
    codes = draw(st.sampled_from([(), (), (constants[1],)]))
    pools = {
        attrs.evolve(column, missing_codes=codes): constants,
        Column("t", "String"): ["x", "y", "z"],
        Column("b", "Boolean"): [False, True],
    }
    shared = {"target": Column("y", "String"), "classes": LABELS, "features": tuple(pools)}
    outcomes = st.sampled_from(LABELS[: draw(st.integers(2, 3))]).map(Outcome)
    if draw(st.booleans()):
        splits = iter([draw_split(draw, pools) for _ in range(draw(st.integers(0, 6)))])
        nodes = _grown(
            lambda depth: next(splits, None) if depth < 2 or draw(st.booleans()) else None,
            lambda: draw(outcomes),
        )
        return Tree(nodes=nodes, **shared)

    def clause():
        return tuple(draw_condition(draw, pools) for _ in range(draw(st.integers(1, 3))))

    rules = [
        Rule(rule_id, clause(), draw(outcomes), tuple(clause() for _ in range(draw(st.integers(0, 1)))))
        for rule_id in range(1, draw(st.integers(1, 6)))
    ]
    return RuleSet(members=(*rules, Rule(9, (), draw(outcomes))), **shared)


@st.composite
def pairs_and_all_rows(draw):
    *numbers, values = draw(st.sampled_from(TYPINGS))
    old, new = (draw_model(draw, number) for number in draw(st.permutations(numbers)))
    if draw(st.booleans()):  # a near copy, which is often the same in meaning
        rules = old.rules().members
        new = attrs.evolve(old.rules(), members=(*draw(st.permutations(rules[:-1])), rules[-1]))
    # A model that only asks whether `n` is missing has no say in its type.
    typed = [
        m.inputs["n"]
        for m in (old, new)
        if m.constants.get("n") or ("n" in m.inputs and m.inputs["n"].missing_codes)
    ]
    kinds = {column.kind for column in typed}
    if kinds == {"float"}:
        values = [*TYPINGS[2][2], 0.05, 0.1]
    rows = itertools.product([*values, None], ["x", "y", "z", "unseen", None], [False, True, None])
    return old, new, pl.DataFrame(list(rows), ["n", "t", "b"], orient="row", strict=False), kinds


def meeting(clause, rows, features):
    members = (Rule(1, clause, Outcome(1.0)), Rule(2, (), Outcome(0.0)))
    model = RuleSet(members=members, target=Column("y", "Float64"), classes=(), features=features)
    return model.predict(rows).to_numpy() == 1


def inside(region, rows):
    features = tuple(region._columns.values())
    found = meeting(region.conditions, rows, features)
    for clause in region.unless:
        found &= ~meeting(clause, rows, features)
    return found


@settings(max_examples=80)
@given(pairs_and_all_rows())
def test_the_regions_are_just_the_rows_that_differ(case):
    old, new, rows, kinds = case
    change = diff(old, new)
    if kinds == {"integer"}:
        rows = rows.filter(pl.col("n").is_null() | (pl.col("n").cast(pl.Float64) % 1 == 0))
    codes = [set(model.inputs["n"].missing_codes) for model in (old, new) if "n" in model.inputs]
    before, after = old.predict(rows).to_numpy(), new.predict(rows).to_numpy()
    assert change.same is bool((before == after).all())
    assert change.complete
    assert change.examples.height == len(change.regions)
    # In a region's words, a code that both models have is a missing value.
    plain = np.array([not (codes and all(is_code(value, own) for own in codes)) for value in rows["n"]])
    n_regions = np.zeros(rows.height, int)
    for region, example in zip(change.regions, change.examples.iter_slices(1), strict=True):
        found = inside(region, rows) & plain
        n_regions += found
        assert set(before[found]) <= {region.old} and set(after[found]) <= {region.new}
        assert inside(region, example).all()
        assert (old.predict(example).item(), new.predict(example).item()) == (region.old, region.new)
        assert old.rule_ids(example).item() in region.old_rules
        assert new.rule_ids(example).item() in region.new_rules
    assert (n_regions == (before != after) & plain).all()
    assert str(change).startswith("Same" if change.same else "Different")


def is_code(value, codes):
    if isinstance(value, datetime):
        return value in codes or value.date() in codes
    return value in codes or (isinstance(value, Decimal) and float(value) in codes)


@settings(max_examples=25)
@given(models_and_rows(), st.data())
def test_awkward_names_types_and_constants(case, data):
    model, rows = case
    assert diff(model, model.rules()).same
    rules = list(model.rules().members)
    if len(rules) > 1:
        del rules[data.draw(st.integers(0, len(rules) - 2))]
    shorter = attrs.evolve(model.rules(), members=tuple(rules))
    change = diff(model, shorter, rows)
    assert change.n_changed == (model.predict(rows).alias("") != shorter.predict(rows).alias("")).sum()
    assert change.complete
    assert change.same is not bool(change.regions)
    if change.regions:
        assert (model.predict(change.examples).alias("") != shorter.predict(change.examples).alias("")).all()
    assert change.text(None)


def rules(test, declared=""):
    return parse_rules(f'IF {test} THEN d = "no"\nELSE d = "yes"\n{declared}')


def test_whole_numbers_are_compared_as_such_unless_a_model_met_fractions():
    whole, read_from_sql = rules("age <= 30", "COLUMNS age Int64"), rules("age < 31")
    change = diff(whole, read_from_sql)
    assert change.same
    assert "whole numbers count as possible in 'age'" in str(change)
    fitted = read_from_sql.recount(pl.DataFrame({"age": [30.5, 40.0], "d": ["no", "yes"]}))
    change = diff(whole, fitted)
    assert [str(region) for region in change.regions] == ['IF 30 < age < 31 THEN "yes" -> "no"']
    assert change.examples["age"].to_list() == [30.5]


def test_data_outside_the_types_is_never_called_the_same():
    change = diff(rules("age <= 30", "COLUMNS age Int64"), rules("age < 31"), {"age": [1.0, 30.5]})
    assert change.same is False
    assert change.examples["age"].to_list() == [30.5]


def test_nothing_lies_between_neighbouring_floats():
    assert diff(rules("x <= 1"), rules(f"x < {math.nextafter(1, 2)}")).same
    assert diff(rules("x <= 1"), rules("x < 1")).examples["x"].to_list() == [1]


def test_a_boolean_may_be_a_number_in_the_other_model():
    assert diff(rules("flag = TRUE"), rules("flag = 1")).same
    assert diff(rules("flag = TRUE"), rules("flag = 0")).same is False


def test_names_that_differ_in_case_are_pointed_out():
    assert "'AGE' and 'age' were taken as two columns" in str(diff(rules("AGE > 1"), rules("age > 1")))


def test_a_test_for_missing_suits_any_type():
    change = diff(rules("x IS MISSING", "COLUMNS x Float64"), rules('x = "a" (or missing)'))
    assert [str(region) for region in change.regions] == ['IF x = "a" THEN "yes" -> "no"']


def test_text_against_numbers_is_refused_but_a_file_settles_it(tmp_path):
    old, new = rules('zip = "7"'), rules("zip = 8")
    with pytest.raises(rulekit.RulekitError, match="'zip' is String in the old model and Float64"):
        diff(old, new)
    (tmp_path / "rows.csv").write_text("zip\n7\n8\n9\n")
    assert diff(old, new, tmp_path / "rows.csv").n_changed == 2


def test_predictions_are_compared_by_value_and_within_a_tolerance():
    def giving(first, second):
        return parse_rules(f"IF x > 1 THEN d = {first}\nELSE d = {second}")

    for other in (giving(1.0, 0.0), giving("TRUE", "FALSE"), giving('"1"', '"0"')):
        assert diff(giving(1, 0), other).same
    times = giving("2024-01-01T09:00:00", "2024-01-02T09:00:00")
    assert diff(times, attrs.evolve(times, target=attrs.evolve(times.target, time_unit="ns"))).same
    assert diff(giving(1.5, 0.5), giving(1.501, 0.5)).same is False
    assert diff(giving(1.5, 0.5), giving(1.501, 0.5), tolerance=0.01).same


def test_pieces_merge_into_one_rule():
    old = parse_rules(
        'IF x <= 1 AND y <= 1 THEN d = "a"\nIF x <= 1 THEN d = "a"\nIF x <= 2 THEN d = "a"\nELSE d = "no"'
    )
    change = diff(old, parse_rules('IF x IS MISSING THEN d = "no"\nELSE d = "no"\nCOLUMNS x Float64'))
    (region,) = change.regions
    assert (str(region), region.old_rules) == ('IF x <= 2 THEN "a" -> "no"', (1, 2, 3))


def pigeonholes(n_holes):
    """Some two of n + 1 pigeons share a hole, so the ELSE is dead. Proving that takes n! steps."""
    lines = [
        f'IF p{one} = "{hole}" AND p{other} = "{hole}" THEN d = "no"'
        for one, other in itertools.combinations(range(n_holes + 1), 2)
        for hole in range(n_holes)
    ]
    holes = ", ".join(f'"{hole}"' for hole in range(n_holes))
    lines += [f'IF p{one} NOT IN ({holes}) (or missing) THEN d = "no"' for one in range(n_holes + 1)]
    return parse_rules("\n".join([*lines, 'ELSE d = "yes"']))


def test_past_its_budget_it_is_undecided():
    model, always = pigeonholes(5), rules("p0 IS NOT MISSING", "COLUMNS p0 String")
    always = attrs.evolve(
        always, members=(Rule(1, (IsMissing("p0"),), Outcome("no")), Rule(2, (), Outcome("no")))
    )
    assert diff(model, always).same is True
    change = diff(model, always, max_steps=200)
    assert change.same is None
    assert str(change).startswith("Undecided") and "max_steps = 200" in str(change)


def test_a_cut_list_says_so():
    tree = wide_tree(64)
    change = diff(tree, wide_tree(32), max_regions=10)
    assert (change.same, change.complete, len(change.regions)) == (False, False, 10)
    assert "there are more" in str(change)


def test_sums_are_the_same_only_if_they_add_alike():
    card, forest = loans.scorecard(), loans.ensemble("logistic")
    assert diff(card, attrs.evolve(card, members=card.members[::-1])).same
    assert diff(forest, attrs.evolve(forest, method="another")).same
    assert diff(forest, attrs.evolve(forest, cutoff=forest.cutoff + 1e-12)).same is None
    forest = attrs.evolve(forest, cutoff=forest.cutoff + 1)
    change = diff(card, forest)
    assert change.same is False
    assert change.examples.height
    assert (card.predict(change.examples) != forest.predict(change.examples)).all()


def test_a_file_that_needs_an_importers_option_is_named_with_the_way_to_set_it(tmp_path):
    (path := tmp_path / "mysql.sql").write_text("CASE WHEN `x` > 1 THEN 1 ELSE 0 END")
    with pytest.raises(rulekit.RulekitError, match=r"mysql\.sql: .*run `rulekit import` first"):
        diff(path, path)
