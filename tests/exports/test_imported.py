"""An imported model gives its original's answer in exported code too."""

import functools

import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

import rulekit
from support.needs import need_module
from support.originals import assert_same, table


@functools.cache
def imported(library, mixed):
    x, signal = table(mixed, rows=200)
    if library == "lightgbm":
        original = need_module(library).LGBMClassifier(
            n_estimators=4, verbose=-1, min_data_per_group=5, n_jobs=1
        )
    elif library == "xgboost":
        original = need_module(library).XGBClassifier(n_estimators=4, enable_categorical=True, n_jobs=1)
    else:
        original = HistGradientBoostingClassifier(max_iter=4)
    model = rulekit.import_model(original.fit(x, signal > 0), data=x)
    return model, assert_same(model, original, x)


@pytest.mark.parametrize("runner", ["sqlite", "duckdb", "postgres", "python", "javascript"], indirect=True)
@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "sklearn"])
def test_on_table_rows_and_beside_thresholds(runner, library, monkeypatch):
    """Probabilities must be the model's within 1e-12, which a row in another leaf would not be."""
    monkeypatch.setattr("rulekit.verification.packing._MOST_ROWS", 100)
    for mixed in (False, True):
        model, rows = imported(library, mixed)
        verification = runner.verify(model, data=rows, output="probability")
        assert verification.ok, verification
        assert verification.n_data_rows == len(rows)
