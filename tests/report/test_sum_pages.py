"""The pages of scorecards and ensembles, in a real browser."""

import attrs
import polars as pl
import pytest

import rulekit
from rulekit import Column, Link
from support.loans import ensemble, loans, scorecard

TRAIN, NEXT = loans(3000), loans(1500, seed=1)
CARD = scorecard(TRAIN)
FOR_A_NUMBER = {"target": Column("w", "Float64"), "classes": (), "positive": None, "link": Link("exp", 0.001)}
MARKUP = "</svg></script><img src=x>\"'"


def column(page, table, position):
    texts = page.locator(f"{table} tbody td:nth-child({position})").all_inner_texts()
    return [text.replace("\u2212", "-") for text in texts]


def test_the_card_its_bands_and_its_gains_are_the_models(show):
    page, found = show(CARD.report(NEXT, value="amount")), CARD.evaluate(NEXT, value="amount")
    assert list(map(int, column(page, ".card", 3))) == [615, *(rule.points for rule in CARD.members)]
    assert column(page, ".card", 6)[1] == f"{(NEXT['income'] <= 25000).mean():.1%}"
    assert "Each 20 points more halve the odds of bad" in page.inner_text("#card")
    scored = NEXT.with_columns(CARD.points(NEXT), risk=CARD.predict_proba(NEXT)["bad"])
    band = (column(page, ".bands", position)[-3] for position in (1, 2, 5, 6))
    rows = scored.filter(pl.col("points").is_between(*map(int, next(band).split(" to "))))
    assert float(next(band).split("%")[0]) >= round(100 * rows["risk"].max(), 1)
    assert list(band) == [f"{rows.height / NEXT.height:.1%}", f"{(rows['status'] == 'bad').mean():.1%}"]
    assert column(page, "#gains", 1) == [f"≤ {points}" for points in found.gains["points"]]
    assert column(page, "#gains", 6) == [f"{share:.1%}" for share in found.gains["value_caught"]]
    assert f"{found.metrics['auc']:.3f}" in page.inner_text(".tiles")
    assert page.inner_text("#sql pre").strip() == CARD.export("sql", output="score").strip()


def test_without_data_the_gains_of_training_are_exact_at_each_bands_edge(show):
    page, points = show(CARD.report()), CARD.points(TRAIN)
    edges = [int(text.removeprefix("≤ ")) for text in column(page, "#gains", 1)]
    caught = [(points.filter(TRAIN["status"] == "bad") <= edge).mean() for edge in edges]
    assert column(page, "#gains", 5) == [f"{share:.1%}" for share in caught]


@pytest.mark.parametrize(
    ("model", "data", "sections"),
    [
        (CARD, NEXT, "drift card scores ranking unseen importances sql"),
        (scorecard(), NEXT.drop("status"), "card scores unseen importances sql"),
        (scorecard(members=()), None, "card scores sql"),
        (scorecard(TRAIN, **FOR_A_NUMBER), NEXT, "drift card scores errors unseen importances sql"),
        (ensemble("logistic"), NEXT, "ranking importances unseen sql"),
        (ensemble("share", "purpose", ("car", "debt", "home")), NEXT, "errors importances unseen sql"),
        (ensemble("identity", "w", ()), None, "importances sql"),
    ],
    ids=["card", "no statistics or target", "no rules", "a number", "boosted", "many classes", "no data"],
)
def test_each_page_has_its_parts_and_fits_a_phone(model, data, sections, show):
    page = show(model.report(data))
    page.set_viewport_size({"width": 390, "height": 800})
    assert [part.get_attribute("id") for part in page.locator("section").all()] == sections.split()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate(
        "[...document.querySelectorAll('div.frame')].every(e => e.scrollWidth <= e.clientWidth)"
    )


def test_a_trees_page_ranks_too(show):
    tree = rulekit.fit(TRAIN, "status", positive="bad", prune=None, max_depth=2)
    expected = [f"{tree.evaluate(data).metrics['auc']:.3f}" for data in (TRAIN, NEXT)]
    page = show(tree.report(NEXT))
    assert [column(page, ".measures", position)[1] for position in (2, 3)] == expected


def test_names_stay_text(show):
    card = attrs.evolve(CARD, classes=(MARKUP, "good"), positive=MARKUP)
    rows = NEXT.with_columns(pl.col("status").replace("bad", MARKUP)).with_columns(pl.col("w").alias(MARKUP))
    page = show(card.report(rows, value=MARKUP))
    assert page.locator("img").count() == 0
    assert f"their {MARKUP}" in page.locator("#ranking svg").first.text_content()


def test_sums_display_in_a_notebook(show):
    page = show(CARD._repr_html_() + ensemble("logistic")._repr_html_())
    assert len(column(page, ".card", 3)) == CARD.n_rules + 1
    assert "30 trees with 60 leaves" in page.inner_text("body")
    assert page.locator("script").count() == 0
