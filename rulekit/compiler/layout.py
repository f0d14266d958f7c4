"""Break long lines of generated code."""

# A space at which a line may be broken. No literal or name holds this character as itself.
SPACE = "\0"
_WIDTH = 100


def wrapped(text: str, indent: str, used: int = 0) -> str:
    """Break a line at its SPACE marks, where it would grow too long. `used` is what stands before it."""
    if len(text) + used <= _WIDTH:
        return text.replace(SPACE, " ")
    first, *others = text.split(SPACE)
    lines, room = [[first]], _WIDTH - used - len(first)
    for piece in others:
        if len(piece) >= room:
            lines.append([])
            room = _WIDTH - len(indent)
        lines[-1].append(piece)
        room -= len(piece) + 1
    return f"\n{indent}".join(map(" ".join, lines))
