"""A plugin's fault names the plugin, and harms nothing else."""

import traceback

import numpy as np
import polars as pl
import pytest

import rulekit
from rulekit import Algorithm, Criterion, PluginError, Pruner, RulekitError
from support.cli import run
from support.needs import EXAMPLES

WEATHER = EXAMPLES / "weather24.csv"
GOOD = """
@rulekit.hookimpl
def rulekit_criteria():
    return [rulekit.Criterion("balance", lambda splits: splits.weights.min(axis=0))]
"""
BROKEN = {
    "import": ("import no_such_module", "No module named 'no_such_module'"),
    "syntax": ("def (", "SyntaxError"),
    "exit": ("raise SystemExit('no licence')", "no licence"),
    "hook": ("@rulekit.hookimpl\ndef rulekit_criteria(): return 1 / 0", "ZeroDivisionError"),
    "item": ("@rulekit.hookimpl\ndef rulekit_criteria(): return ['gini']", "not a rulekit.Criterion"),
    "argument": ("@rulekit.hookimpl\ndef rulekit_criteria(extra): return []", "extra"),
    "misspelt": ("@rulekit.hookimpl\ndef rulekit_criterion(): return []", "Did you mean 'rulekit_criteria'"),
    "unmarked": ("def rulekit_criteria(): return []", "needs the decorator"),
    "options": (
        "@attrs.frozen\nclass Own:\n    size: 'Size' = 1\nC = rulekit.Criterion('c', len, options=Own)",
        "'Size' is not defined",
    ),
}


def stumble(*_):
    raise KeyError("lost")


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (lambda splits: splits.weights, r"'mine' returned shape \(2, "),
        (lambda splits: splits.weights[0] * np.nan, "'mine' returned NaN"),
        (lambda splits: splits.weights[0] * (np.nan if splits.depth == 2 else 1), "'mine' returned NaN"),
        (lambda splits: "high", "'mine' returned a str"),
    ],
)
def test_a_bad_result_names_the_criterion(churn, score, message):
    with pytest.raises(PluginError, match=message):
        rulekit.fit(churn, "churn", criterion=Criterion("mine", score))


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"criterion": stumble}, "Criterion 'stumble'"),
        ({"criterion": Criterion("mine", len, statistics=stumble)}, "Criterion 'mine'"),
        ({"prune": Pruner("mine", stumble)}, "Pruner 'mine'"),
        ({"algorithm": Algorithm("mine", "gini", finish=stumble)}, "Algorithm 'mine'"),
    ],
)
def test_an_exception_names_the_plugin_and_keeps_its_traceback(churn, options, name):
    with pytest.raises(PluginError, match=f"{name} raised KeyError: 'lost'") as caught:
        rulekit.fit(churn, "churn", threads=2, **options)
    assert traceback.extract_tb(caught.value.__cause__.__traceback__)[-1].name == "stumble"


def test_the_command_line_shows_the_line_at_fault(plugin_file):
    path = plugin_file("def mine(splits):\n    return splits.count\n")
    done = run("fit", WEATHER, "--target", "play", "--plugin", path, "--criterion", "mine")
    assert done.status == 1
    assert f'File "{path}", line 5, in mine\n    return splits.count' in done.err
    assert done.err.splitlines()[-1].startswith("error: Criterion 'mine' raised AttributeError")


@pytest.mark.parametrize(
    ("statistic", "message"),
    [
        (pl.col("regoin") == "north", "Did you mean 'region'"),
        (pl.col("region"), "not a number for each row"),
        (pl.col("tenure_months") / 0, "infinite"),
        ("region", "must be Polars expressions"),
    ],
    ids=["column", "text", "infinite", "name"],
)
def test_a_bad_statistic_names_the_criterion(churn, statistic, message):
    with pytest.raises(RulekitError, match=f"'mine'.*{message}"):
        rulekit.fit(churn, "churn", criterion=Criterion("mine", len, statistics={"s": statistic}))


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_installed_plugin_is_shown_and_does_not_stop_the_others(install, fault):
    source, message = BROKEN[fault]
    install(source, "faulty")
    install(GOOD, "sound")
    assert rulekit.fit(WEATHER, "play", criterion="balance", prune=None).export("sql").startswith("CASE")
    listing = run("plugins").out
    assert "sound:main" in listing
    assert message in listing.partition("Broken: faulty:main")[2]
    with pytest.raises(RulekitError, match="failed to load: faulty:main"):
        rulekit.fit(WEATHER, "play", criterion="wanted")


@pytest.mark.parametrize("fault", [fault for fault in BROKEN if fault != "exit"])
def test_a_broken_plugin_file_is_an_error(plugin_file, fault):
    source, message = BROKEN[fault]
    with pytest.raises(PluginError, match=rf"(?s)mine\.py.*{message}"):
        rulekit.fit(WEATHER, "play", plugins=[plugin_file(source)])


def test_two_plugins_with_one_name_are_both_named(install, plugin_file):
    install(GOOD, "first")
    install(GOOD, "second")
    with pytest.raises(PluginError, match="'balance' is claimed by both first:main and second:main"):
        rulekit.fit(WEATHER, "play", criterion="balance")
    assert " ".join(run("plugins").out.split()).count("unusable while another plugin claims the name") == 2
    assert rulekit.fit(WEATHER, "play", prune=None).n_rules > 1
    with pytest.raises(PluginError, match=r"both .*mine\.py and rulekit-trees:builtin-criteria"):
        rulekit.fit(WEATHER, "play", prune=None, plugins=[plugin_file("def gini(splits): ...")])


def test_a_model_outlives_its_plugin(churn, plugin_file, tmp_path):
    path = plugin_file((EXAMPLES / "rulekit-profit" / "rulekit_profit.py").read_text())
    tree = rulekit.fit(churn, "churn", plugins=[path], criterion="profit", amount="monthly_charge", cost=8)
    tree.save(tmp_path / "model.json")
    path.unlink()
    with pytest.raises(RulekitError, match="Unknown criterion"):
        rulekit.fit(churn, "churn", criterion="profit")
    loaded, exported = rulekit.load(tmp_path / "model.json"), {}
    exec(loaded.export("python"), exported)
    expected = tree.predict(churn).to_list()
    assert set(expected) == {"yes", "no"}
    assert loaded.predict(churn).to_list() == expected
    assert [exported["predict"](row) for row in churn.iter_rows(named=True)] == expected
    assert loaded.export("sql") == tree.export("sql")
