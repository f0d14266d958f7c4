"""Quality against size, for the learners of a comparison."""

import polars as pl

from rulekit.report.pages import render_page, template
from rulekit.report.plots import Axis, Plot, Point, Series, points_of

_WIDE = 20  # sizes that differ by this factor need a logarithmic axis


def comparison_chart(summary: pl.DataFrame, metric: str, target: str, method: str, is_page: bool) -> str:
    """An SVG image, or a page with the table too. The baseline is the row with no `series`."""
    plot = _plot(summary.drop_nulls(metric), metric, f"Held-out {metric} for {target}, against size")
    if not is_page:
        return template("comparison.svg.jinja").render(plot=plot)
    rows = summary.rows(named=True)
    return render_page("comparison.jinja", plot=plot, rows=rows, metric=metric, target=target, method=method)


def _plot(summary: pl.DataFrame, metric: str, title: str) -> Plot:
    series, heights = [], []
    learners = summary.drop_nulls("series").sort("number").partition_by("series")
    for colour, rows in enumerate(learners):
        points = []
        for row in rows.sort("conditions", maintain_order=True).iter_rows(named=True):
            score, error = row[metric], row["error"] or 0
            values = ", ".join(part.partition("=")[2] for part in row["varied"].split(", "))
            about = f"{row['learner']}: {score:.4g} with {row['conditions']:,.0f} conditions"
            points.append(Point(row["conditions"], score, values, about, (score - error, score + error)))
            heights += [score - error, score + error]
        varied = ", ".join(part.partition("=")[0] for part in rows["varied"][0].split(", "))
        name = rows["series"][0] + (f", by {varied}" if varied else "")
        series.append(Series(name, points, "joined dots", colour))
    sizes = [point.x for one in series for point in one.points] or [1]
    if max(sizes) > _WIDE * max(min(sizes), 1):
        across = Axis.logarithmic("conditions", max(sizes))
    else:
        across = Axis.around("conditions", [0, *sizes], "{:,.0f}".format, whole=True)
    up = Axis.around(metric, heights, "{:.6g}".format)
    for score in summary.filter(pl.col("series").is_null())[metric]:
        # A baseline far below would flatten the differences that the chart is for, so only its number shows.
        line = points_of([across.low, across.high], [score, score]) if up.low <= score <= up.high else []
        series.append(Series(f"baseline: {score:.3f}", line, "guide"))
    return Plot(title, across, up, series)
