"""Identifiers are left out on every backend, and measurements and categories are not."""

import itertools

import duckdb
import numpy as np
import polars as pl
import pytest

import rulekit
from rulekit.backends import profiling
from rulekit.backends.preparing.options import ColumnRoles, DataOptions
from rulekit.backends.preparing.training import prepare
from rulekit.base.threads import Workers
from rulekit.learners import sampling
from rulekit.tables import Table

GIVEN = ["Maria", "Tunde", "James", "Ingrid", "Priya", "Omar", "Chloé", "Bartek"]
FAMILY = ["Okafor", "Lind", "Novak", "Silva", "Marsh", "Ito", "Haddad", "Weber"]


def identifiers(n, random):
    """Most have names that say nothing, so that their values must tell."""
    who = random.integers(60, size=n)
    people = np.array([" ".join(pair) for pair in itertools.product(GIVEN, FAMILY)])
    return {
        "sorszám": np.arange(1, n + 1),
        "shuffled": random.permutation(n) + 5000,
        "gapped": random.integers(1, 5, n).cumsum(),
        "restarted": np.concatenate([np.arange(n // 2), np.arange(n // 3), np.arange(n)])[:n],
        "doubled": np.arange(n) // 2 + 1,
        "floating": np.where(np.arange(n) == 7, np.nan, np.arange(n)),
        "odd": np.arange(n) * 2 + 1,
        "tens": np.arange(1, n + 1) * 10,
        "a": random.integers(40_100_000_000, 40_109_999_999, 60)[who],
        "aa": random.integers(4 * 10**15, 5 * 10**15, 60)[who],
        "shipment_nr": random.integers(10**5, 10**6, 60)[who],
        "Aktennummer": random.integers(10**4, 10**5, 60)[who],
        "접수번호": random.integers(10**6, 10**7, 60)[who],
        "booking_no": who + 1,
        "id": who % 15,
        "household": [f"H{number:03}" for number in who],
        "signed": [f"{'ABCDEFGH'[number % 8]}. {FAMILY[number // 8]}" for number in who],
        "vehicle": [f"HH-K{'ABC'[number % 3]} {number * 37}" for number in who],
        "employee": people[who % 7 * 9],
        "b": [f"KT{number:08}" for number in who * 37],
        "c": [f"+44 7700 9{number:05}" for number in who * 911],
        "d": people[who],
        "e": np.array(["".join(pair) for pair in itertools.product("王李张刘陈杨", "伟芳娜敏静丽强磊军洋")])[
            who
        ],
        "acct_ref": np.where(who == 0, -1, random.integers(10**7, 10**9, 60)[who]),
        "q": [f"CUST-{number}" for number in who],
        "id_cliente": who * 3,
        "CustomerID": who,
        "Kundennummer": who * 13 + 100,
        "borrower_name": [f"B. {number}" for number in who],
    }


def features(n, random):
    kind = random.integers(40, size=n)
    days = np.datetime64("2021-01-01") + random.integers(700, size=n)
    return {
        "f": random.normal(size=n),
        "wide": random.choice(10**9, n, replace=False),
        "skewed": random.lognormal(9, 1, n).astype(int),
        "ascending": np.sort(random.choice(400 * n, n, replace=False)),
        "distinct": random.choice(np.arange(n, 3 * n), n, replace=False) if n < 5000 else kind,
        "swept": np.arange(n) + 380 if n < 1000 else kind,
        "holdings": random.integers(10**9, 10**10, 40)[kind],
        "Kunden": random.integers(100, 3000, n),
        "claim_number": random.geometric(0.1, n),
        "Filialnummer": random.integers(10**5, 10**6, 40)[kind],
        "우편번호": random.integers(10**4, 10**5, 40)[kind],
        "device": [f"{['Nova', 'Lumo X', 'Pad'][number % 3]} {number}" for number in kind],
        "germ": [f"S. {FAMILY[number % 8].lower()}{'aeiou'[number // 8]}" for number in kind],
        "even": random.integers(n, size=n),
        "percent": random.integers(101, size=n),
        "stamp": 1_700_000_000 + np.arange(n),
        "millis": 1_700_000_000_000 + random.integers(10**9, size=80)[kind],
        "season": 1800 + np.arange(n) % 220,
        "booked": [int(str(day).replace("-", "")) for day in days],
        "written": [str(day) for day in days[kind]],
        "h": np.arange(n) % 24,
        "doy": np.arange(n) % (365 if n > 730 else 31) + 1,
        "round": random.integers(100, 999, 40)[kind] * 100_000,
        "customer_age": np.arange(n),
        "shop_id": np.arange(n) % 150,
        "product": [f"400638133{number:04}" for number in kind],
        "g": [f"{number:05}" for number in kind * 997],
        "town": [f"Port {FAMILY[number % 8]} {'NESWC'[number // 8]}" for number in kind],
        "phone": np.array(["none", "mobile", "fixed"])[kind % 3],
        "card": random.integers(3000, size=n),
        "calls_number": random.poisson(30, n),
    }


def table(n, seed=0):
    random = np.random.default_rng(seed)
    kept = features(n, random)
    return pl.DataFrame({**identifiers(n, random), **kept, "y": kept["f"] > 0}), list(kept)


def names(model):
    return [column.name for column in model.features]


@pytest.mark.parametrize(("n", "seed"), [(200, 0), (200, 1), (1000, 2), (40_000, 3)])
def test_identifiers_are_left_out_and_the_rest_stay(n, seed, caplog):
    frame, kept = table(n, seed)
    assert names(rulekit.fit(frame, "y", max_depth=1, prune=False)) == kept
    assert "Left out 'sorszám'" in caplog.text


@pytest.mark.parametrize("learn", [rulekit.fit, rulekit.fit_rules])
@pytest.mark.parametrize("where", ["stream", "duckdb"])
def test_a_sample_of_a_large_table_finds_the_same(learn, where, tmp_path, monkeypatch):
    monkeypatch.setattr(profiling, "SAMPLE_ROWS", 1000)
    monkeypatch.setattr(sampling, "_SEARCHED_ROWS", 1000)
    frame, kept = table(6000)
    frame.write_parquet(path := tmp_path / "t.parquet")
    data = path if where == "stream" else rulekit.SqlTable(duckdb.connect(), query=f"FROM '{path}'")
    small = {"max_depth": 1, "prune": False} if learn is rulekit.fit else {"max_rules": 1}
    assert names(learn(data, "y", stream=True, **small)) == kept


def test_a_short_table_loses_its_row_number_but_not_its_years():
    frame = pl.DataFrame({"№": range(1, 13), "a": range(2001, 2013), "y": [True] * 6 + [False] * 6})
    assert names(rulekit.fit(frame, "y")) == ["a"]


@pytest.mark.parametrize("options", [{"features": ["n"]}, {"root": "n"}, {"monotone": {"n": 1}}])
def test_a_column_that_an_option_names_stays(options):
    frame = pl.DataFrame({"n": range(40), "a": [0, 1] * 20, "y": np.arange(40) > 20})
    assert "n" in rulekit.fit(frame, "y", **options).inputs


def test_free_text_is_not_listed_among_the_identifiers():
    notes = [f"rang about the bill on day {number}" for number in range(40)]
    frame = pl.DataFrame({"n": range(40), "note": notes, "a": [0, 1] * 20, "y": [0, 1] * 20})
    training = prepare(Table(frame, {}, {}), DataOptions(target="y"), ColumnRoles(), Workers())
    assert (training.identifiers, len(training.mappers)) == (("n",), 1)
