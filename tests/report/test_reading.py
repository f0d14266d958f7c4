"""Finding things on the page, on a desk, on a phone and on paper. All the data is synthetic."""

import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest

import rulekit
from support.needs import lacking

POLICY = rulekit.parse_rules(
    """
    IF age <= 28 AND plan IN ("gold", "basic") THEN act = "decline" NAME "Young" REASON "Too little history"
    IF age > 28 AND mileage <= 28 THEN act = "review"
    IF 18 < age <= 28 THEN act = "review"
    IF age <= 280 AND plan != "gold" OR mileage > 90 THEN act = "review"
    ELSE act = "approve"
    """
)
# Every prediction and figure that is not whole within the screen and within whatever scrolls it.
CUT_OFF = """() => [...document.querySelectorAll('.answer, .facts, .test, td.number')].filter(e => {
    const box = e.getBoundingClientRect(), frame = e.closest('.frame, main').getBoundingClientRect();
    const isBroken = e.matches('.answer.number') && box.height > 30;
    return box.width && (box.left < 0 || box.right > Math.min(innerWidth, frame.right) + 0.5 || isBroken);
}).map(e => e.textContent)"""


def drivers(seed, n_rows=3000):
    rng = np.random.default_rng(seed)
    age, mileage = rng.integers(18, 80, n_rows), rng.integers(0, 100, n_rows)
    return pl.DataFrame(
        {
            "age": age,
            "mileage": mileage,
            "plan": rng.choice(["gold", "basic", "fleet"], n_rows),
            "claim": np.where(rng.random(n_rows) < np.where(age < 30, 0.6, 0.2), "yes", "no"),
            "price": 1234567 + age / 100 + mileage / 1e4,
            "zone": [f"zone {number:02}" for number in mileage % 19],
        }
    )


TRAIN, FEATURES = drivers(0), ["age", "mileage", "plan"]


@pytest.fixture(scope="module")
def tree():
    return rulekit.fit(TRAIN, "claim", features=FEATURES, prune=None, max_leaves=90)


@pytest.fixture(scope="module")
def drifted(tree):
    """A page on which one rule has drifted, and that rule's id."""
    rows, ids = drivers(1), tree.rule_ids(drivers(1))
    largest = max(tree.outcomes, key=lambda one: tree.outcomes[one].support)
    other = next(label for label in tree.classes if label != tree.outcomes[largest].prediction)
    return tree.report(
        rows.with_columns(claim=pl.when(ids == largest).then(pl.lit(other)).otherwise("claim"))
    ), largest


def shown(page):
    return [int(text) for text in page.locator("#rules tbody tr:not([hidden]) .id").all_text_contents()]


def target_in_view(page):
    return page.evaluate(
        """() => { const box = document.querySelector(':target').getBoundingClientRect();
        return box.height > 0 && box.top >= 0 && box.bottom <= innerHeight }"""
    )


def test_a_rule_leads_to_its_leaf_and_back_even_when_filtered(tree, show):
    page = show(tree.report())
    rule = int(page.locator(".leaf[hidden] .id").last.text_content().removeprefix("#"))
    page.click(f"#rule-{rule} a")
    assert (page.inner_text(".node:target .id"), target_in_view(page)) == (f"#{rule}", True)
    page.fill("#filter", "#1")
    page.click(".node:target a")
    assert (page.get_attribute(":target", "id"), target_in_view(page)) == (f"rule-{rule}", True)


def test_the_tile_shows_the_drifted_rules_alone(drifted, tree, show):
    page = show(drifted[0])
    page.click("#show-drifted")
    assert (shown(page), page.inner_text("#count")) == ([drifted[1]], "1 of 90 rules have drifted")
    page.uncheck("#only-drifted")
    assert len(shown(page)) == tree.n_rules


def test_the_filter_matches_whole_tests_and_ids(show):
    page = show(POLICY.report())
    for query, expected in {
        "age <= 28": [1, 3],
        "age>28": [2],
        "age > 18": [3],
        "#2": [2],
        "#1 #4": [1, 4],
        'plan = "gold"': [1],
        "review and mileage": [2, 4],
        "act = approve": [5],
        "history": [1],
        "leage": [],
        "(*": [],
    }.items():
        page.fill("#filter", query)
        assert (shown(page), page.inner_text("#count")) == (
            expected,
            f"{len(expected)} of 5 rules match “{query}”",
        )


def test_a_policy_shows_its_words_and_the_figures_of_monitor(show):
    newer = drivers(1).with_columns(pl.col("age") - 9, claim=pl.when(pl.col("mileage") < 50).then("claim"))
    options = {"reference": TRAIN, "outcome": "claim=yes"}
    page, drift = show(POLICY.report(newer, **options)), rulekit.monitor(POLICY, newer, **options)
    assert page.inner_text("#rule-1 .name") == "Young"
    assert "Too little history" in page.inner_text("#rule-1 .reason")
    assert "or mileage > 90" in " ".join(page.inner_text("#rule-4").split())
    assert f"known for {newer['claim'].count():,} of them" in page.inner_text("header")
    assert page.locator(".findings li").all_inner_texts() == drift.findings != []
    assert page.locator("#psi td.number").all_inner_texts() == [
        f"{one:.3f}" for one in (drift.psi, *drift.columns["psi"])
    ]
    assert page.locator("#rules tbody td:nth-child(10)").all_inner_texts() == [
        "\u2013" if rate is None else f"{rate:.1%}" for rate in drift.rules["outcome_now"]
    ]


def test_predictions_differ_and_are_whole_on_a_phone(drifted, show):
    prices = rulekit.fit(TRAIN, "price", features=FEATURES, prune=None, max_depth=3)
    for html in (drifted[0], prices.report(drivers(1))):
        page = show(html)
        page.set_viewport_size({"width": 390, "height": 800})
        page.click("#unfold")
        assert page.evaluate(CUT_OFF) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    for part in ("#rules", "#tree"):
        assert len(set(page.locator(f"{part} .answer").all_inner_texts())) == prices.n_rules == 8


def test_print_keeps_headings_whole_rules_and_the_filter(drifted, show, tmp_path):
    program = shutil.which("pdftotext") or lacking("pdftotext")
    page = show(drifted[0])
    page.click("#layout")
    page.click("#unfold")
    page.fill("#filter", "mileage")
    status, ids = page.inner_text("#count"), shown(page)
    page.pdf(path=tmp_path / "page.pdf", format="A4")
    text = subprocess.check_output([program, "-layout", tmp_path / "page.pdf", "-"], encoding="utf-8")
    rule_line = re.compile(r"^ *(\d+) +\S.* (?:yes|no) +[\d,]+ +[\d,]+ +[\d.]+%", re.MULTILINE)
    sheets = [sheet for sheet in text.split("\f") if rule_line.search(sheet)]
    assert len(sheets) > 1
    assert all(status in sheet and "Predicts" in sheet and "Share of rows" in sheet for sheet in sheets)
    assert list(map(int, rule_line.findall(text))) == ids
    assert len(re.findall(r"\bmileage\b", "".join(sheets))) >= page.inner_text("#rules tbody").count(
        "mileage"
    )
    assert set(re.findall(r"#(\d+)", text)) == set(map(str, range(1, 91)))  # every leaf of the tree
    assert page.locator(".tree.diagram").count() == 1


def test_a_cut_tree_says_so_and_a_long_table_comes_in_parts(show, monkeypatch):
    monkeypatch.setattr("rulekit.report._MOST_RULES", 450)
    model = rulekit.fit(TRAIN, "price", features=FEATURES, prune=None, max_leaves=600)
    page = show(model.report())
    assert "450 of 600 rules" in page.inner_text("#count")
    assert "The tree is cut short" in page.inner_text("#tree > .note >> nth=0")
    assert (
        page.locator(".cut").count()
        == page.locator(".cut:has-text('not drawn'):not(:has(.fold))").count()
        > 0
    )
    assert page.evaluate(
        "[...document.querySelectorAll('td.id a')].every(a => document.querySelector(a.hash))"
    )
    page.click("#rules th:has-text('Rows')")
    first = shown(page)
    page.click("#more")
    supports = [model.outcomes[rule].support for rule in shown(page)]
    assert (len(first), len(supports), shown(page)[:400]) == (400, 450, first)
    assert supports == sorted(supports, reverse=True)


def test_each_of_many_classes_has_its_own_colour_in_a_legend(show):
    page = show(rulekit.fit(TRAIN, "zone", features=["mileage"], prune=None, max_leaves=40).report())
    hues = """items => items.map(e =>
        [e.textContent, getComputedStyle(e.firstElementChild ?? e).getPropertyValue('--hue')])"""
    legend = dict(page.locator(".legend span").evaluate_all(hues))
    assert len(set(legend.values())) == 19
    assert all(legend[name] == hue for name, hue in page.locator(".answer").evaluate_all(hues))


@pytest.mark.parametrize(("target", "algorithm"), [("claim", "cart"), ("price", "cart"), ("claim", "id3")])
def test_importances_are_the_same_from_rule_text(target, algorithm, show):
    model = rulekit.fit(TRAIN, target, features=FEATURES, algorithm=algorithm, prune=None, max_leaves=40)
    written = rulekit.parse_rules(str(model))
    own, other = (
        dict(one.importances().filter(pl.col("importance") > 0).iter_rows()) for one in (model, written)
    )
    assert other == pytest.approx(own, abs=1e-4)
    if algorithm == "id3":
        assert show(model.report()).inner_text("#importances") == show(written.report()).inner_text(
            "#importances"
        )
