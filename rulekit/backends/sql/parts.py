"""The assignment of fold_assignment.py, in SQL over a relation's aliases."""

from rulekit.backends import fold_assignment
from rulekit.backends.sql.relation import Relation
from rulekit.engine.folds import FoldScheme, Subset, Timeline


def scheme_turn(scheme: FoldScheme, relation: Relation, seed: int) -> str:
    """Each row's turn. The rows must be selected with the turns that their numbers give them."""
    if scheme.by_time:
        return _period_turn(scheme.by_time, relation)
    return _random_turn(scheme, relation, seed)


def in_subset(subset: Subset, relation: Relation, seed: int) -> str:
    """As `scheme_turn`, but the random parts are independent of those that a fit on the subset will use."""
    tests = []
    if not subset.at_random.is_everything:
        turn = fold_assignment.scattered_sql(_random_turn(subset.scheme, relation, seed))
        tests.append(fold_assignment.in_sample_sql(turn, subset.at_random))
    if timeline := subset.scheme.timeline:
        tests.append(fold_assignment.in_sample_sql(_period_turn(timeline, relation), subset.in_time))
    return " AND ".join(f"({test})" for test in tests)


def _random_turn(scheme: FoldScheme, relation: Relation, seed: int) -> str:
    keys = [relation.aliases[name] for name in scheme.groups]
    if not keys:
        return relation.turn
    turn = fold_assignment.turn_sql(relation.engine.hash.format(", ".join(keys)), seed)
    return f"CASE WHEN {keys[0]} IS NULL THEN {relation.turn} ELSE {turn} END" if len(keys) == 1 else turn


def _period_turn(timeline: Timeline, relation: Relation) -> str:
    if timeline.labels is None:
        time, ends = (
            relation.ticks(timeline.column),
            list(map(relation.engine.number, timeline.ends.tolist())),
        )
    else:
        labels = (timeline.labels[int(end)] if end >= 0 else "" for end in timeline.ends)
        time, ends = relation.aliases[timeline.column], list(map(relation.engine.dialect.literal, labels))
    first, *later = fold_assignment.period_turns(timeline).tolist()
    periods = list(zip(ends, later, strict=True))
    arms = " ".join(f"WHEN {time} > {end} THEN {turn}" for end, turn in reversed(periods))
    return f"CAST(CASE {arms} ELSE {first} END AS BIGINT)"
