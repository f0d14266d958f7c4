"""A program that follows the docs of 0.1.0 keeps working. These lists only grow."""

import functools
import importlib
import inspect
import pkgutil
import re

import attrs
import pytest

import rulekit
from rulekit.base.options import option_fields
from rulekit.base.registry import registry
from support.cli import run
from support.needs import need_module

NAMES = {
    "rulekit": """Algorithm CannotRun Column Criterion Cut Database Dialect Draft DraftNode Evaluation Growth
        Model Node PluginError Pruner Pushdown Rule RuleSet RulekitError Sample Setup Splits SqlTable Target
        Totals Tree Verification build compare divide explain fit fit_rules from_sklearn hookimpl load option
        parse_rules unknown""",
    "rulekit.compiler": "CannotRun CodeOptions Dialect DialectOptions Target Trial",
    "rulekit.database": "Database",
    "rulekit.ruletext": "describe describe_all parse_rules",
    "rulekit.testing": "check_criterion",
    "rulekit.estimators": "RuleListClassifier RuleListRegressor TreeClassifier TreeRegressor",
}
OF_MODELS = """classes evaluate export features importances inputs method n_conditions n_rules outcomes
    predict predict_proba recount report rule_ids rule_list rules save target task to_polars verify"""
OF_TOTALS = "counts extra means offsets options squared_errors sums support weights"
MEMBERS = {
    "Algorithm": """criterion finish max_depth min_leaf name needs_gain pruned_min_leaf pruner shape
        small_branches summary""",
    "Column": "kind name",
    "Criterion": """cut loss name options output predict score screen shapes statistics summary tasks terms
        validate""",
    "Cut": "branches codes column high low missing unseen",
    "Dialect": """bad_name bad_text case_sensitive collated condition constants database decimal_digits
        has_booleans literals max_arms max_bytes max_constants max_list max_name_bytes max_nesting max_terms
        name name_escapes nan_is_greatest nan_kinds nan_operand nan_tests operands pushdown qualified_star
        quotes ranges""",
    "Draft": "cut_back cuts first_children levels parents root stats",
    "DraftNode": "children cut make_leaf stats walk",
    "Evaluation": "classes confusion metrics rules",
    "Growth": """constrained criterion grow loss mistake_cost monotone n_rows predict predicts_class rows
        small_branches tally totals""",
    "Node": "children outcome split",
    "Outcome": "counts prediction support",
    "Pruner": "name options prune row_option summary tasks",
    "Rule": "conditions id outcome",
    "RuleSet": OF_MODELS,
    "Sample": "n_parts parts rest",
    "Setup": "class_weights classes features least_target min_leaf n_categories options target weight",
    "Splits": f"{OF_TOTALS} blind columns features n_cuts parent with_stats",
    "SqlTable": "connection name query",
    "Target": "holds name options run suffixes summary template",
    "Totals": OF_TOTALS,
    "Tree": f"{OF_MODELS} depth nodes",
    "Verification": "disagreements n_data_rows n_probes n_rules n_rules_reached n_skipped ok",
    "compiler.Trial": "code rows",
}
PLUGINS = {
    "algorithm": {"c45": "", "cart": "", "id3": "", "improved_id3": ""},
    "criterion": {
        "chi_square": "",
        "entropy": "",
        "gain_ratio": "",
        "gini": "",
        "hellinger": "",
        "improved_id3": "attribute_weights",
        "poisson": "",
        "twoing": "",
        "uplift": "treatment treated min_arm",
        "variance": "",
    },
    "pruner": {
        "cost_complexity": "folds parsimony alpha",
        "error_based": "confidence subtree_raising",
        "reduced_error": "folds",
    },
    "target": {
        "dot": "",
        "javascript": "output of_class columns",
        "jsonlogic": "output of_class columns",
        "markdown": "",
        "mermaid": "",
        "pmml": "output of_class columns",
        "polars": "output of_class columns",
        "python": "output of_class columns",
        "rules": "",
        "sql": "output of_class columns dialect collate form table name alias",
    },
    "dialect": {
        "bigquery": "",
        "clickhouse": "",
        "duckdb": "",
        "mariadb": "",
        "mysql": "",
        "oracle": "",
        "postgres": "",
        "snowflake": "",
        "spark": "",
        "sqlite": "",
        "sqlserver": "",
        "trino": "",
    },
}


READING = """types missing decimal date_order encoding separator sheet header_row skip_footer ragged
    rename_duplicates"""
SOURCE = "table query stream"
DATA = f"target task features exclude weights class_weights costs max_bins seed threads {READING}"
TREE = "algorithm criterion splits prune max_depth max_leaves min_leaf monotone root"
LIST = "criterion max_rules max_conditions penalty effort min_support for_class min_precision"
CODE = "output of_class columns dialect collate form table name alias"
KEYWORDS = {
    "fit": f"{DATA} {SOURCE} {TREE} plugins",
    "fit_rules": f"{DATA} {SOURCE} {LIST} plugins",
    "explain": f"{DATA} {SOURCE} {TREE} node rule plugins",
    "compare": f"{DATA} {TREE} {LIST} algorithms criteria rules cv plugins",
    "build": "path check",
    "from_sklearn": "estimator feature_names",
    "Tree.evaluate": f"{READING} {SOURCE} target weights level",
    "Tree.export": f"{CODE} target plugins",
    "Tree.verify": f"{CODE} {READING} target data connection code file plugins",
    "Tree.report": f"{READING} {SOURCE} data title dialect target weights",
}
FLAGS = {
    "fit": f"{DATA} {SOURCE} {TREE} {LIST} output rules score no_score no_stream plugin set",
    "export": f"{CODE} to no_collate plugin set",
    "predict": f"{READING} output keep keep_all proba rule_id name",
    "evaluate": f"{READING} {SOURCE} json recount target weights level",
    "verify": f"{CODE} {READING} to file connection plugin set",
    "report": f"{READING} {SOURCE} output title dialect target weights plugin",
    "explain": f"{DATA} {SOURCE} {TREE} node rule plugin set",
    "compare": f"{DATA} {TREE} {LIST} algorithms criteria rules cv plugin set",
    "build": "check",
    "plugins": "plugin",
}


def lacking(wanted, present):
    return set(wanted.split()) - set(present)


@pytest.mark.parametrize("module", NAMES)
def test_names(module):
    if module == "rulekit.estimators":
        need_module("sklearn")
    found = importlib.import_module(module)
    assert not lacking(NAMES[module], [name for name in found.__all__ if hasattr(found, name)])


@pytest.mark.parametrize("name", MEMBERS)
def test_members(name):
    cls = pkgutil.resolve_name(f"rulekit.{name}")
    assert not lacking(MEMBERS[name], [*dir(cls), *(attrs.fields_dict(cls) if attrs.has(cls) else ())])


@pytest.mark.parametrize("kind", PLUGINS)
def test_plugins_and_their_options(kind):
    for name, options in PLUGINS[kind].items():
        plugin = registry().get(kind, name)
        assert not (options and lacking(options, option_fields(plugin.options))), name


@pytest.mark.parametrize("name", KEYWORDS)
def test_keywords(name):
    function = functools.reduce(getattr, name.split("."), rulekit)
    assert not lacking(KEYWORDS[name], inspect.signature(function).parameters)


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command):
    lines = re.findall(r"^  (-.*?)(?:  |$)", run(command, "--help").out, re.MULTILINE)
    flags = re.findall(r"--([\w-]+)", " ".join(lines))
    assert not lacking(FLAGS[command], [flag.replace("-", "_") for flag in flags])
