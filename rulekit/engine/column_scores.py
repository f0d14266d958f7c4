"""Score the best split of every column at every node of a level."""

from collections.abc import Callable

import numpy as np

from rulekit.engine.bound_criterion import TIE
from rulekit.engine.counting import Frontier, Histograms
from rulekit.engine.params import GrowthParams
from rulekit.engine.search import Level, search
from rulekit.engine.shrinkage import FREE_CATEGORIES, discounted, real_shares
from rulekit.engine.totals import Floats, Ints


def score_columns(
    frontier: Frontier, level: Level, params: GrowthParams, with_terms: bool
) -> tuple[Floats, dict[str, Floats]]:
    """The best score of each column at each node, -inf where it has no split; and the criterion's terms."""
    scorer = params.scorer
    scores = np.full((len(level.tie_floors), len(params.mappers)), -np.inf)
    terms: dict[str, Floats] = {}

    def score(fetch: Callable[[], Histograms]) -> None:
        histograms = fetch()
        shares = real_shares(histograms, scorer) if _is_discounted(histograms, params) else None
        for won in search(histograms, level, params):
            splits = won.splits if shares is None else discounted(won.splits, shares[won.segments])
            places = histograms.nodes[won.segments], histograms.columns[won.segments]
            scored_already = scorer.criterion.cut is None and shares is None
            scores[places] = won.scores if scored_already else scorer.score(splits)
            for name, term in scorer.terms(splits).items() if with_terms else ():
                if name not in terms:
                    terms.setdefault(name, np.full(scores.shape, np.nan))  # another thread may be first
                terms[name][places] = term

    params.workers.map(score, frontier.build_histograms())
    return scores, terms


def _is_discounted(histograms: Histograms, params: GrowthParams) -> bool:
    categorical = not params.mappers.ordered[histograms.columns[0]]
    return params.discounts_sets and categorical and histograms.sizes.max() > FREE_CATEGORIES


def best_columns(frontier: Frontier, level: Level, params: GrowthParams) -> tuple[Ints, Ints]:
    """The nodes that can be split, and the best column of each. Ties go to the earlier column."""
    scores, terms = score_columns(frontier, level, params, with_terms=bool(params.scorer.criterion.screen))
    if level.depth == 0 and params.root_column is not None:
        scores[:, np.arange(scores.shape[1]) != params.root_column] = -np.inf
    else:
        scores = params.scorer.screen(scores, terms)
    top = scores.max(axis=1, initial=-np.inf)
    nodes = np.flatnonzero(top > -np.inf)
    if not len(nodes):
        return nodes, nodes
    tie = top - TIE * abs(top) - level.tie_floors
    return nodes, (scores >= tie[:, None]).argmax(axis=1)[nodes]
