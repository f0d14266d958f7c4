"""Scorecards and ensembles: their sums, links and files."""

import numpy as np
from hypothesis import given, settings

from rulekit.model.storage import from_json, to_json
from support.sums import sums_and_rows


@settings(max_examples=60, deadline=None, derandomize=True)
@given(sums_and_rows())
def test_a_sum_is_its_base_plus_its_terms_in_order_and_survives_saving(case):
    model, rows = case
    expected = [np.full(rows.height, base) for base in model.base]
    for term in model.terms:
        expected[term.position] += term.model.predict(rows).to_numpy()
    loaded = from_json(to_json(model))
    assert loaded == model
    assert [column.to_list() for column in loaded.sums(rows)] == [sums.tolist() for sums in expected]
    assert len(model.predict(rows)) == rows.height
    if model.classes:
        assert model.predict_proba(rows).shape == (rows.height, len(model.classes))
