"""Cut the long sums of a DuckDB query into batches of terms."""

import re
from collections.abc import Callable

_BATCH_LENGTH = 400_000  # characters: about 80 trees of 63 leaves, or 130 MB
_OPENING = "list_reduce(["
# Text, names and comments are matched whole, so that nothing in them counts as a bracket or a comma.
_TOKENS = re.compile(r"""(?s)'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|list_reduce\(\[|[][(),]""")


def in_batches(query: str, store: Callable[[str], str]) -> str:
    """The query with each list of terms replaced. `store` names the list of some terms' values."""
    if len(query) <= _BATCH_LENGTH:
        return query
    pieces: list[str] = []
    batches: list[str] = []
    start, depth = 0, 0  # the depth is 0 outside a list of terms
    for token in _TOKENS.finditer(query):
        text = token[0]
        if not depth:
            if text == _OPENING:
                pieces.append(query[start : token.end() - 1])
                start, depth, batches = token.end(), 1, []
            continue
        depth += {"(": 1, "[": 1, _OPENING: 2, ")": -1, "]": -1}.get(text, 0)
        if not depth or (depth == 1 and text == "," and token.start() - start > _BATCH_LENGTH):
            batches.append(store(query[start : token.start()]))
            start = token.end()
        if not depth:
            pieces.append(f"flatten([{', '.join(batches)}])")
    return "".join([*pieces, query[start:]])
