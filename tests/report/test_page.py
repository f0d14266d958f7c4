"""The report, in a real browser."""

import numpy as np
import polars as pl
import pytest

import rulekit
from support.cli import run
from support.needs import EXAMPLES

CHURN, NEXT = (pl.read_csv(EXAMPLES / name).drop("customer_id") for name in ("churn.csv", "churn_next.csv"))
MARKUP = "</script><script>document.title='run'</script><img src=x>\"'"


@pytest.fixture(scope="module")
def tree():
    return rulekit.fit(CHURN, "churn")


def cells(page, position):
    return page.locator(f"#rules tbody tr:visible td:nth-child({position})").all_inner_texts()


def test_then_and_now_are_the_evaluations(tree, show):
    page = show(tree.report(NEXT))
    for data, rows, precision in ((CHURN, 4, 9), (NEXT, 5, 10)):
        rules = tree.evaluate(data).rules
        assert cells(page, rows) == [f"{value:,}" for value in rules["support"]]
        assert cells(page, precision) == [f"{value:.1%}" for value in rules["precision"]]
    assert f'"trial" ({(NEXT["contract"] == "trial").sum()})' in page.inner_text("#unseen")
    confusion = tree.evaluate(NEXT).confusion[:, 1:].to_numpy()
    assert page.locator(".confusion").nth(1).locator(".right").all_inner_texts() == list(
        map(str, confusion.diagonal())
    )


def test_only_the_rule_that_changed_is_marked(tree, show):
    assert show(tree.report(CHURN.sample(700, seed=0))).locator("tbody mark").count() == 0
    ids = tree.rule_ids(CHURN)
    page = show(
        tree.report(CHURN.with_columns(churn=pl.when(ids == 1).then(pl.lit("yes")).otherwise("churn")))
    )
    assert page.locator("#rules tr:has(mark)").evaluate_all("rows => rows.map(row => row.id)") == ["rule-1"]


@pytest.mark.parametrize("unknown", [NEXT.drop("churn"), NEXT.with_columns(churn=None)])
def test_data_without_outcomes_shows_shifts_in_support(unknown, tree, show):
    page = show(tree.report(unknown.filter(pl.col("contract") == "monthly")))
    assert "not known yet" in page.inner_text("header")
    assert page.locator("#rule-1 mark").count() == 1


def test_sorting_and_copying(tree, show):
    page = show(tree.report(dialect="postgres"))
    supports = sorted(int(outcome.support) for outcome in tree.outcomes.values())
    for expected in (supports[::-1], supports):
        page.click("#rules th:has-text('Rows')")
        assert cells(page, 4) == [f"{rows:,}" for rows in expected]
    page.click("#copy")
    page.wait_for_selector("#copy:has-text('Copied')")
    assert page.evaluate("navigator.clipboard.readText()") == tree.export("sql", dialect="postgres")


def test_a_tree_of_200_leaves_folds_and_no_boxes_overlap(show):
    model = rulekit.fit(CHURN, "churn", prune=None, max_leaves=200)
    page = show(model.report())
    folded = page.locator(".node:visible").count()
    assert (model.n_rules, folded < 40) == (200, True)
    page.click("#unfold")
    for _layout in ("outline", "diagram"):
        corners = (
            "boxes => boxes.map(b => b.getBoundingClientRect()).map(r => [r.left, r.top, r.right, r.bottom])"
        )
        boxes = np.array(page.locator(".box:visible").evaluate_all(corners))
        overlaps = (boxes[:, None, :2] < boxes[None, :, 2:] - 0.5).all(axis=2)
        assert len(boxes) == (overlaps & overlaps.T).sum() == len(model.nodes)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.click("#layout")
    page.click("#refold")
    page.locator("[aria-expanded=false]:visible").first.click()
    assert page.locator(".node:visible").count() == folded + 2
    page.fill("#filter", "region")
    assert len(cells(page, 1)) == sum(
        any(c.column == "region" for c in r.conditions) for r in model.rule_list
    )


def test_markup_in_any_name_stays_text(show):
    frame = pl.DataFrame({f"x{MARKUP}": [MARKUP, "晴"] * 9, f"y{MARKUP}": [MARKUP, "是"] * 9})
    model = rulekit.fit(frame, f"y{MARKUP}")
    newer = frame.with_columns(pl.all().replace(MARKUP, f"new{MARKUP}"))
    page = show(model.report(newer, title=MARKUP))
    assert page.title() == page.inner_text("h1") == MARKUP
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    assert MARKUP in page.locator("#tree .answer").all_inner_texts()
    assert "new</script>" in page.inner_text("#unseen")
    page = show(f'<meta charset="utf-8"><link rel="icon" href="data:,">{model._repr_html_()}')
    assert (page.locator("script, img").count(), page.locator(".leaf").count()) == (0, 2)


def test_regression_shows_residuals(show):
    page = show(rulekit.fit(CHURN, "tenure_months", prune=None, max_leaves=6).report(NEXT))
    titles = page.locator(".histogram i").evaluate_all("bars => bars.map(bar => bar.title)")
    assert sum(int(title.split()[-2]) for title in titles) == NEXT.height
    assert page.locator(".scatter a").count() == 6


@pytest.mark.parametrize(
    "make",
    [
        lambda: rulekit.fit_rules(CHURN, "churn"),
        lambda: rulekit.fit(CHURN, "churn", max_depth=0),
        lambda: rulekit.fit(CHURN, "monthly_charge", max_depth=0),
        lambda: rulekit.parse_rules('IF support_calls > 2 THEN churn = "yes"\nELSE churn = "no"'),
        lambda: rulekit.parse_rules(
            "IF support_calls > 2 THEN monthly_charge = 1.5\nELSE monthly_charge = 2.5"
        ),
    ],
    ids=["list", "one leaf", "one mean", "written", "written means"],
)
def test_every_kind_of_model_has_a_page_and_a_notebook_view(make, show):
    model = make()
    for data in (None, NEXT):
        assert len(cells(show(model.report(data)), 1)) == model.n_rules
    assert f"{model.n_rules} rule" in model._repr_html_()


def test_a_huge_tree_is_cut_short_and_says_so(tree, monkeypatch, show):
    monkeypatch.setattr("rulekit.report._MOST_RULES", 3)
    page = show(tree.report())
    assert f"largest 3 of {tree.n_rules} rules" in page.inner_text("#rules")
    assert page.locator(".node").count() == 5


def test_the_command(tree, tmp_path):
    model, page, data = tmp_path / "model.json", tmp_path / "page.html", EXAMPLES / "churn_next.csv"
    tree.save(model)
    assert run("report", model, data, "-o", page).status == 0
    assert page.read_text(encoding="utf-8") == tree.report(data) == run("report", model, data).out
    assert str(EXAMPLES) not in tree.report(data)
    assert "also an input" in run("report", model, "-o", model).err
    assert "Did you mean 'postgres'" in run("report", model, "--dialect", "postgre").err


def test_rule_text_does_not_claim_that_no_category_is_new(show):
    rules = rulekit.parse_rules('IF contract = "monthly" THEN churn = "yes" ELSE churn = "no"')
    note = show(rules.report(NEXT)).inner_text("#unseen")
    assert "Not checked for contract" in note
    assert "None" not in note


@pytest.mark.parametrize("mark", ["", "*"])
def test_only_the_marks_on_the_page_are_explained(mark):
    page = rulekit.parse_rules(f"IF x > 1{mark} THEN y = 1 ELSE y = 0").report()
    assert ("also takes missing" in page) == bool(mark)
    assert "also takes categories" not in page
