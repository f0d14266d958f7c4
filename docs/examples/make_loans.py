"""Writes the synthetic table of loans beside this file. No row stands for a real person."""

from pathlib import Path

import numpy as np
import polars as pl


def loans(rows: int, seed: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    income = np.round(random.lognormal(10.7, 0.45, rows), -2)
    amount = np.round(random.lognormal(9, 0.6, rows), -2)
    age, late = random.integers(19, 76, rows), random.poisson(0.4, rows)
    home = random.choice(["owns", "mortgage", "rents"], rows, p=[0.2, 0.4, 0.4])
    purpose = random.choice(["car", "home repair", "debts", "business"], rows, p=[0.35, 0.25, 0.3, 0.1])
    log_odds = (
        -4.3
        - 1.2 * np.log(income / 45_000)
        + 0.9 * late
        + 0.7 * (age < 26)
        + 0.6 * (home == "rents")
        + 1.1 * (purpose == "business")
    )
    return pl.DataFrame(
        {
            "loan_id": [f"L{row:05}" for row in range(1, rows + 1)],
            "age": age,
            "income": np.where(random.random(rows) < 0.04, np.nan, income),
            "home": home,
            "late_payments": late,
            "purpose": purpose,
            "amount": amount.astype(int),
            "defaulted": np.where(random.random(rows) < 1 / (1 + np.exp(-log_odds)), "yes", "no"),
        }
    ).with_columns(pl.col("income").fill_nan(None).cast(int))


if __name__ == "__main__":
    loans(6000, seed=1).write_csv(Path(__file__).parent / "loans.csv")
