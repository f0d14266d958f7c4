"""Generated source passes its language's tools; documents and templates keep users' text as text."""

import itertools
import json
import subprocess
import sys
from xml.etree import ElementTree

import attrs
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import rulekit
from rulekit import CategorySplit, Column, Node, Outcome, RulekitError, ThresholdSplit, Tree
from rulekit.compiler import Language, load_module, lower
from rulekit.ruletext import describe_all, spell_value
from support.cli import run
from support.engines import node_file, program
from support.models import AWKWARD, models_and_rows
from support.needs import need_module
from support.sums import sums_and_rows

TEXTS = (
    *AWKWARD, "_a_", "**b**", "[a](b)", "`c`", "a  b", "www.example.com", "\\N", "#quot;", "%%{init}%%",
    "$$x$$", "fa:fa-user", "a<br>b", "C:\\new", "a_b", "<img src=x>",
)  # fmt: skip
ODD = Tree(
    target=Column("<y>|", "String"),
    classes=TEXTS,
    features=(Column("*x*", "String"),),
    nodes=(
        Node(
            Outcome(TEXTS[0]), CategorySplit("*x*", tuple(zip(TEXTS)), 0, 0), tuple(range(1, len(TEXTS) + 1))
        ),
        *(Node(Outcome(text)) for text in TEXTS),
    ),
)
SMALL = rulekit.parse_rules('IF x <= 0.1 THEN y = "low"\nELSE y = "it\'s high"')


def test_generated_python_passes_ruff_and_mypy(tmp_path):
    @settings(max_examples=45)
    @given(models_and_rows() | sums_and_rows(), st.sampled_from(["label", "probability", "score", "reasons"]))
    def write(case, output):
        for target in ("python", "polars"):
            try:
                code = case[0].export(target, output=output)
            except RulekitError:
                code = case[0].export(target)
            (tmp_path / f"{target}_{len(list(tmp_path.iterdir()))}.py").write_text(code, encoding="utf-8")

    write()
    for tool in (["ruff", "check", "--isolated", "--no-cache"], ["mypy", "--strict"]):
        done = subprocess.run(
            [sys.executable, "-m", *tool, "."], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout


@settings(max_examples=40)
@given(models_and_rows())
def test_rule_text_and_the_polars_object_agree_with_predict(case):
    model, rows = case
    assert model.verify("rules", data=rows).ok
    found, expected = rows.select(model.to_polars()).to_series(), model.predict(rows)
    assert (found.dtype, found.to_list()) == (expected.dtype, expected.to_list())


def test_python_takes_the_values_that_numpy_and_pandas_hand_out():
    pandas, predict = need_module("pandas"), load_module(SMALL.export("python"))["predict"]
    values = [np.float32(0.1), pandas.NA, np.nan, None, np.float64(0.1)]
    assert [predict({"x": value}) for value in values] == ["it's high"] * 4 + ["low"]
    with pytest.raises(KeyError):
        predict({"misspelt": 1})


@pytest.mark.parametrize(
    ("target", "test", "message"),
    [
        ("jsonlogic", "a.b > 1", "as a path"),
        ("jsonlogic", "x > 9007199254740993", "too coarse"),
        ("jsonlogic", "x > 2024-01-01T12:00:00", "no dependable datetime"),
        ("pmml", "x > 2024-01-01", "no dependable date"),
        ("pmml", 'x = "\\u0001"', "XML cannot hold"),
        ("pmml", "prediction > 1", "Rename it"),
        ("pmml", "target > 1", "Rename it"),
    ],
)
def test_a_format_refuses_what_it_cannot_say_exactly(target, test, message):
    with pytest.raises(RulekitError, match=message):
        rulekit.parse_rules(f"IF {test} THEN prediction = 1\nELSE prediction = 0").export(target)


def test_markdown_cells_render_as_the_text_that_they_hold():
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(ODD.export("markdown"))
    rows = ElementTree.fromstring(f"<page>{page}</page>").findall("table/tbody/tr")
    assert [[cell.text for cell in row[1:3]] for row in rows] == [
        [describe_all(rule.conditions, ODD.inputs), spell_value(rule.outcome.prediction)]
        for rule in ODD.rule_list
    ]


@pytest.mark.parametrize("model", [ODD, ODD.rules()])
def test_graphviz_draws_the_text_that_labels_hold(model):
    drawn = subprocess.run(
        [program("dot"), "-Tjson"], input=model.export("dot").encode(), capture_output=True, check=True
    )
    boxes = json.loads(drawn.stdout, strict=False)["objects"]
    lines = {step["text"] for box in boxes for step in box["_ldraw_"] if step["op"] == "T"}
    assert lines >= {f'"<y>|" = {spell_value(text)}' for text in TEXTS}


def test_mermaid_draws_the_text_that_labels_hold():
    library = node_file("@mermaid-js/tiny/dist/mermaid.tiny.js")
    draw = """async code => {
        document.body.innerHTML = (await mermaid.render("chart" + code.length, code)).svg;
        return [...document.querySelectorAll("span.nodeLabel, span.edgeLabel")].map(label => label.innerText);
    }"""
    with need_module("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page(offline=True)
        page.add_script_tag(path=library)
        page.add_style_tag(content="span p { white-space: pre }")
        for model in (ODD, ODD.rules()):
            labels = page.evaluate(draw, model.export("mermaid"))
            lines = {line for label in labels for line in label.replace("\u2060", "").split("\n")}
            assert lines >= {f'"<y>|" = {spell_value(text)}' for text in TEXTS}
            assert ('= "<b>&amp;"' if model is ODD else '"*x*" = "<b>&amp;"') in lines


def test_an_own_template_has_the_context_and_the_filters(tmp_path):
    (path := tmp_path / "own.jinja").write_text(
        "{% for rule in rules %}{{ rule.outcome.prediction | sql_literal }} {% endfor %}"
        "{{ program.inputs[0].name | sql_name }} {{ dialect.condition(*program.decision.arms[0].tests) }}"
    )
    assert SMALL.export(path, dialect="sqlite", columns={"x": "z"}) == "'low' 'it''s high' `z` `z` <= 0.1"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("{{ modle }}", "'modle' is undefined"),
        ("{{ modle | sql_literal }}", "'modle' is undefined"),
        ("{{ modle | json_literal }}", "'modle' is undefined"),
        ("{% if %}", "Expected"),
    ],
)
def test_a_fault_in_a_template_names_its_line(tmp_path, fault, message):
    (path := tmp_path / "own.jinja").write_text(f"one\ntwo\n{fault}\n")
    with pytest.raises(RulekitError, match=f"own.jinja, line 3: {message}"):
        SMALL.export(path)


def test_a_template_saved_by_a_windows_editor(tmp_path):
    (path := tmp_path / "own.jinja").write_text("WHERE {{ dialect.condition() }}", encoding="utf-8-sig")
    assert SMALL.export(path, dialect="sqlite") == "WHERE 1 = 1"
    path.write_text("WHERE", encoding="utf-16")
    with pytest.raises(RulekitError, match="not UTF-8"):
        SMALL.export(path)


def test_variables_keep_the_words_of_any_script_wherever_the_export_is_made(monkeypatch):
    monkeypatch.setattr("builtins.display", print, raising=False)  # as in IPython
    names = {"Возраст": "возраст", "Größe (m²)": "größe_m2", "display": "display", "ﬁle": "file", "id": "id_"}
    for name, variable in names.items():
        assert f"if {variable} is not None" in SMALL.export("python", columns={"x": name})


def test_a_plugin_file_adds_a_target_and_a_dialect(tmp_path, sqlite):
    (plugin := tmp_path / "mine.py").write_text(
        "import rulekit\n"
        "COUNT = rulekit.Target('count', '{{ model.n_rules }} rules')\n"
        "BRACKETS = rulekit.Dialect('brackets', quotes='[]')\n"
    )
    (rules := tmp_path / "model.rules").write_text(SMALL.export("rules"))
    assert run("export", rules, "--to", "count", "--plugin", plugin).out == "2 rules"
    assert "[x]" in run("export", rules, "--to", "sql", "--dialect", "brackets", "--plugin", plugin).out
    assert SMALL.verify(dialect="brackets", plugins=[plugin], connection=sqlite).ok


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--to", "sqll"], "Did you mean 'sql'"),
        (["--to", "python", "--dialect", "sqlite"], "is for the target 'sql'"),
        (["--to", "absent.jinja"], "no template file"),
        (["-o", "model.xyz"], "(--to)"),
        (["-o", "model.rules"], "also an input"),
    ],
)
def test_the_command_refuses_in_one_line(tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.rules").write_text(SMALL.export("rules"))
    done = run("export", "model.rules", *flags)
    assert (done.status, done.out, done.err.count("\n")) == (1, "", 1)
    assert message in done.err


def test_a_target_may_write_bytes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(
        "import gzip, rulekit\n"
        "def write(model, options): return gzip.compress(model.export('rules').encode(), mtime=0)\n"
        "def run(it): return rulekit.parse_rules(gzip.decompress(it.code).decode()).predict(it.rows)\n"
        "PACKED = rulekit.Target('packed', write, suffixes=('.gz',), run=run, binary=True)\n"
    )
    (tmp_path / "rows.csv").write_text("x,y\n" + "1,a\n2,b\n" * 20)
    (tmp_path / "rulekit.toml").write_text(
        'data = "rows.csv"\ntarget = "y"\nplugins = ["mine.py"]\nmodel = "m.json"\n[[export]]\nfile = "a.gz"'
    )
    assert (len(rulekit.build()), rulekit.build(check=True)) == (2, [])
    assert run("export", "m.json", "-o", "b.gz", "--plugin", "mine.py").status == 0
    assert run("verify", "m.json", "--file", "b.gz", "--plugin", "mine.py").status == 0
    packed = rulekit.load("m.json").export("packed", plugins=["mine.py"])
    assert (tmp_path / "a.gz").read_bytes() == (tmp_path / "b.gz").read_bytes() == packed


def test_a_dialect_refuses_an_unknown_kind():
    with pytest.raises(RulekitError, match="Did you mean 'float'"):
        rulekit.Dialect("mine", literals={"flaot": "{}"})


def test_label_code_drops_each_rule_whose_rows_get_its_label_anyway():
    model = rulekit.parse_rules("""
    IF x > 9 THEN y = "bad"
    IF z > 1 AND x <= 2 THEN y = "good"
    IF z > 5 THEN y = "good"
    IF x > 4 THEN y = "bad"
    ELSE y = "good"
    """)
    kept = [arm.tests[0].bounds for arm in lower(model).decision.arms]
    assert kept == [((">", 9),), ((">", 5),), ((">", 4),)]  # the first keeps its rows from the third
    assert len(lower(attrs.evolve(model, members=model.members[:2] + model.members[3:])).decision.arms) == 1
    assert model.export("sql", output="rule_id").count("WHEN") == 4


@pytest.mark.parametrize("missing", list(itertools.product((0, 1), repeat=3)))
@pytest.mark.parametrize(("labels", "n_tests"), [("aaab", 1), ("abbb", 1), ("aabb", 1), ("abba", 2)])
def test_label_code_joins_neighbouring_ranges_of_a_tree(missing, labels, n_tests):
    nodes = []
    for at, (label, side) in enumerate(zip(labels, missing, strict=False)):
        split = ThresholdSplit("x", float(at), side)
        nodes += [Node(Outcome(label), split, (2 * at + 1, 2 * at + 2)), Node(Outcome(label))]
    schema = {"target": Column("y", "String"), "classes": ("a", "b"), "features": (Column("x", "Float64"),)}
    tree = Tree(nodes=(*nodes, Node(Outcome(labels[-1]))), **schema)
    assert tree.verify("python").ok
    assert len(lower(tree).tests) == n_tests


@pytest.mark.parametrize("target", ["markdown", "dot", "mermaid"])
def test_documents_give_missing_codes_and_the_events_rate(target):
    rows = pl.DataFrame({"x": [1] * 20 + [2] * 20 + [-999], "y": ["bad"] * 2 + ["good"] * 18 + ["bad"] * 21})
    text = rulekit.fit(rows, "y", positive="bad", missing=["-999"], prune=None).export(target)
    assert "a value of -999 counts as missing" in text
    assert "rate of" in text.lower()
    assert ("10.0" in text, "90.0" in text) == (True, False)


@settings(max_examples=25)
@given(models_and_rows(), st.booleans())
def test_a_language_that_only_spells_formulas_is_exact(case, with_codes):
    """Its comparisons raise an error on a missing value, and know nothing of missing codes."""
    model, rows = case
    if with_codes:
        coded = {name: model.constants[name][:1] for name, column in model.inputs.items() if column.ordered}
        features = (attrs.evolve(one, missing_codes=coded.get(one.name, ())) for one in model.features)
        model = attrs.evolve(model, features=tuple(features))

    def holds(formula, row):
        if formula.op in ("and", "or"):
            return (all if formula.op == "and" else any)(holds(part, row) for part in formula.parts)
        value = row[formula.column.name]
        if formula.op == "missing":
            return (value is None or value != value) != formula.negated
        assert value is not None and value == value
        if formula.op == "in":
            return (value in formula.values) != formula.negated
        return eval(f"value {formula.sign} bound", {"value": value, "bound": formula.value})

    def answer(decision, row):
        taken = (arm.then for arm in decision.arms if holds(Language().formula(*arm.tests), row))
        return answer(then, row) if (then := next(taken, None)) else decision.value

    decision = lower(model).decision
    target = rulekit.Target(
        "spelt", "", run=lambda trial: [answer(decision, row) for row in trial.rows.to_dicts()]
    )
    assert model.verify(target, data=rows).ok
