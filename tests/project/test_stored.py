"""Files of format version 1 must open whole in every later rulekit. Their rows are synthetic."""

import json

import polars as pl
import pytest

import rulekit
from support.needs import PROJECT

V1 = PROJECT / "tests" / "fixtures" / "v1"
ROWS = pl.read_csv(V1 / "rows.csv", try_parse_dates=True, schema_overrides={"price": pl.Decimal(9, 2)})


@pytest.mark.parametrize("name", ["tree", "list", "regression"])
def test_a_saved_model_predicts_as_it_did_and_loses_nothing(name, tmp_path):
    model = rulekit.load(V1 / f"{name}.json")
    assert model.predict(ROWS).to_list() == ROWS[name].to_list()
    model.save(tmp_path / "again.json")
    saved = json.loads((V1 / f"{name}.json").read_text())
    assert json.loads((tmp_path / "again.json").read_text()) == saved | {"version": 2}


def test_a_rule_file_predicts_as_it_did_and_keeps_its_statistics():
    model = rulekit.parse_rules((V1 / "list.rules").read_text())
    assert model.predict(ROWS).to_list() == ROWS["list"].to_list()
    assert model.predict_proba(ROWS).equals(rulekit.load(V1 / "list.json").predict_proba(ROWS))
