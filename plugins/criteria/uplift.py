"""Uplift: find the rows on which a randomly assigned treatment has the most and the least effect."""

import attrs
import numpy as np
import polars as pl

from rulekit import Criterion, Floats, RulekitError, Setup, Splits, Totals, divide, option


@attrs.frozen
class Options:
    treatment: str = option("treatment", help="The column that says who was treated.")
    treated: bool | int | str = option(1, help="Its value for them. Any other value marks a control.")
    min_arm: float = option(
        20, help="The fewest treated rows, and controls, in a leaf.", validator=attrs.validators.ge(1)
    )


def statistics(setup: Setup) -> dict[str, pl.Expr]:
    if len(setup.classes) > 2:
        raise RulekitError(
            f"Uplift needs a number or two classes, but {setup.target!r} has more. Group them, or set the "
            "task to regression."
        )
    if setup.options.treatment == setup.target:
        raise RulekitError(f"{setup.target!r} cannot be both target and treatment. Change one of the two.")
    outcome = pl.col(setup.target)
    outcome = (outcome == setup.event if setup.classes else outcome).cast(pl.Float64)
    treated = _is_treated(setup.options).cast(pl.Float64)
    return {"n1": treated, "y1": treated * outcome, "n0": 1 - treated, "y0": (1 - treated) * outcome}


def _is_treated(options: Options) -> pl.Expr:
    """Null where the treatment is missing, so that such a row is in neither arm."""
    arm = pl.col(options.treatment)
    if isinstance(options.treated, str):
        return arm == options.treated
    arm = arm.cast(pl.Float64, strict=False)
    return pl.when(arm < 1e300).then(arm == float(options.treated))  # which leaves out NaN, in SQL too


def effect(totals: Totals) -> Floats:
    """The treated rows' mean less the controls'."""
    arms = totals.extra
    return divide(arms["y1"], arms["n1"]) - divide(arms["y0"], arms["n0"])


def uplift(splits: Splits) -> Floats:
    """How much the effect of a treatment differs between the branches."""
    n1, n0, options = splits.extra["n1"], splits.extra["n0"], splits.options
    if splits.depth == 0 and not (n1.any() and n0.any()):
        raise RulekitError(
            f"Uplift needs rows in which {options.treatment!r} is {options.treated!r}, and rows in which it "
            "is not. Set the options `treatment` and `treated`."
        )
    effects, precisions = effect(splits), divide(n1 * n0, n1 + n0)
    overall = divide((precisions * effects).sum(axis=0), precisions.sum(axis=0))
    too_few = (np.minimum(n1, n0) < options.min_arm) & (splits.support > 0)
    return np.where(too_few.any(axis=0), -np.inf, (precisions * (effects - overall) ** 2).sum(axis=0))


def squared_error(fitted: Totals, rows: Totals) -> Floats:
    """Of the effect, less a constant. A reweighted outcome stands in for each row's effect."""
    own, met, predicted = fitted.extra, rows.extra, effect(fitted)
    n = own["n1"] + own["n0"]
    mean = divide(own["y1"] + own["y0"], n)
    treated = divide((met["y1"] - mean * met["n1"]) * n * (own["n1"] > 0), own["n1"])
    controls = divide((met["y0"] - mean * met["n0"]) * n * (own["n0"] > 0), own["n0"])
    return predicted * (predicted * (met["n1"] + met["n0"]) - 2 * (treated - controls))


CRITERION = Criterion(
    "uplift",
    uplift,
    options=Options,
    statistics=statistics,
    reserves=lambda options: options.treatment,
    predict=effect,
    output="uplift",
    loss=squared_error,
)
