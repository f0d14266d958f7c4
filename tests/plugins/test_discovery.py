"""A function, a file and an installed package all reach the same engine."""

import pytest

import rulekit
from rulekit.base.registry import registry
from support.cli import run
from support.needs import EXAMPLES

CHURN = EXAMPLES / "churn.csv"
BALANCE = '''
def balance(splits):
    """Halve the rows."""
    return splits.weights.min(axis=0)
'''
ITEMS = (
    BALANCE
    + """
@attrs.frozen
class Cutting:
    keep: int = rulekit.option(1, help="The levels to keep.")

@attrs.frozen
class Greeting:
    word: str = rulekit.option("Rules", help="What to call them.")

def _shallow(growth, options):
    (draft,) = growth.grow()
    return draft.cut_back(np.arange(len(draft.stats)) >= draft.levels()[options.keep].start).root()

ALGORITHM = rulekit.Algorithm("halves", "balance", pruner="shallow", max_depth=4)
PRUNER = rulekit.Pruner("shallow", _shallow, options=Cutting)
TARGET = rulekit.Target("count", "{{ options.word }}: {{ model.n_rules }}", options=Greeting)
DIALECT = rulekit.Dialect("brackets", quotes="[]")
"""
)
HOOKS = ITEMS + "".join(
    f"\n@rulekit.hookimpl\ndef rulekit_{kind}():\n    yield {item}\n"
    for kind, item in {
        "criteria": "balance",
        "algorithms": "ALGORITHM",
        "pruners": "PRUNER",
        "targets": "TARGET",
        "dialects": "DIALECT",
    }.items()
)


def test_three_ways_in_give_one_tree(churn, plugin_file, install):
    options, namespace = {"max_depth": 3, "prune": None}, {}
    exec(BALANCE, namespace)
    passed = rulekit.fit(churn, "churn", criterion=namespace["balance"], **options)
    from_file = rulekit.fit(churn, "churn", criterion="balance", plugins=[plugin_file(BALANCE)], **options)
    install(HOOKS, "packaged")
    assert passed == from_file == rulekit.fit(churn, "churn", criterion="balance", **options)
    assert passed.nodes != rulekit.fit(churn, "churn", **options).nodes


@pytest.mark.parametrize("installed", [False, True], ids=["file", "package"])
@pytest.mark.parametrize("source", [ITEMS, HOOKS], ids=["items", "hooks"])
def test_all_five_kinds_work_with_their_options(source, installed, plugin_file, install, tmp_path):
    files = [] if installed else [plugin_file(source)]
    if installed:
        install(source)
    tree = rulekit.fit(CHURN, "churn", algorithm="halves", keep=2, plugins=files)
    assert tree.export("count", word="Leaves", plugins=files).strip() == "Leaves: 4"
    assert "WHEN [" in tree.export("sql", dialect="brackets", output="rule_id", plugins=files)

    flags, saved = [f"--plugin={path}" for path in files], tmp_path / "model.json"
    run(
        "fit",
        CHURN,
        "--target=churn",
        "--algorithm=halves",
        "--set=keep=2",
        "--no-score",
        "-o",
        saved,
        *flags,
    )
    assert rulekit.load(saved) == tree
    assert run("export", saved, "--to=count", "--set=word=Leaves", *flags).out.strip() == "Leaves: 4"
    listing = " ".join(run("plugins", *flags).out.split())
    assert "balance Halve the rows. [from " in listing
    assert "keep The levels to keep. [default: 1]" in listing


def test_a_criterions_options_are_checked_on_the_command_line():
    plugin = EXAMPLES / "rulekit-profit" / "rulekit_profit.py"
    command = ["fit", CHURN, "--target=churn", "--no-score", "--plugin", plugin, "--criterion=profit"]
    options = {"plugins": [plugin], "criterion": "profit", "amount": "monthly_charge"}
    cheap, dear = (run(*command, "--set=amount=monthly_charge", f"--set=cost={cost}").out for cost in (8, 60))
    assert dear != cheap == rulekit.fit(CHURN, "churn", cost=8, **options).export("rules")
    assert "'amount' is required" in run(*command).err
    assert "'cost' must be a number" in run(*command, "--set=amount=region", "--set=cost=low").err


def test_helpers_and_imports_in_a_file_claim_no_name(plugin_file):
    path = plugin_file("""
        from rulekit_plugins.criteria.gini import CRITERION, purity
        def entropy(counts): ...
        def _hidden(splits): ...
        def wrapped(splits): ...
        def plain(splits): ...
        short = lambda splits: 0
        NAMED = rulekit.Criterion("named", wrapped)
    """)
    before, after = (
        [each.item.name for each in registry(files).entries("criterion")] for files in ([], [path])
    )
    assert after == sorted([*before, "named", "plain", "short"])


def test_an_edited_file_is_read_again(churn, plugin_file):
    for column in ("region", "contract"):
        path = plugin_file(f"def only(s): return np.where(s.columns == '{column}', 1, -np.inf)")
        tree = rulekit.fit(churn, "churn", criterion="only", plugins=[path], prune=None)
        assert list(tree.inputs) == [column]
