"""The built-in algorithms."""

from rulekit import Algorithm, hookimpl

from .finishing import collapse, merge_alike_leaves


@hookimpl
def rulekit_algorithms() -> list[Algorithm]:
    return [
        Algorithm(
            "cart",
            {"classification": "gini", "regression": "variance"},
            summary="Binary splits, pruned by cross-validated cost-complexity.",
            probability_criterion="entropy",
            rate_criterion="poisson",
            pruner="cost_complexity",
            pruned_min_leaf=2,
        ),
        Algorithm(
            "c45",
            "gain_ratio",
            summary="C4.5 Release 8: gain ratio, a branch for each category, error-based pruning.",
            shape="multiway",
            pruner="error_based",
            min_leaf=2,
            small_branches=True,
            finish=collapse,
        ),
        Algorithm(
            "id3",
            "entropy",
            summary="Information gain, a branch for each category, no pruning.",
            shape="multiway",
            needs_gain=True,
        ),
        Algorithm(
            "improved_id3",
            "improved_id3",
            summary="ID3 without its liking for many-valued columns, and with a weight for each column.",
            shape="multiway",
            finish=merge_alike_leaves,
        ),
    ]
