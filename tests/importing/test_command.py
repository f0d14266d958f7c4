"""`rulekit import` reads its data as the other commands do."""

import numpy as np

import rulekit
from support.cli import run
from support.needs import need_module


def test_the_flags_that_an_error_suggests_are_taken(tmp_path):
    lightgbm = need_module("lightgbm")
    x = np.arange(200.0)
    rows = lightgbm.Dataset(x[:, None], x, feature_name=["x"])
    booster, data, saved = tmp_path / "booster.txt", tmp_path / "rows.csv", tmp_path / "model.json"
    lightgbm.train({"verbose": -1, "num_threads": 1}, rows, 2).save_model(booster)
    data.write_text("\n".join(["x", "#DIV/0!", *map(str, range(200))]))
    assert "--missing" in run("import", booster, "--data", data).err
    run("import", booster, "--data", data, "--missing", "#DIV/0!", "-o", saved)
    assert rulekit.load(saved).inputs["x"].type == "Int64"
