"""Parting a model's private reasoning from its visible text."""

OPEN, CLOSE = "<think>", "</think>"


def split_thinking(raw: str, *, opened: bool = False, tag: str = "think") -> tuple[str | None, str]:
    """The reasoning, if any, and the visible text. `opened`: the prompt ended inside the tag.

    >>> split_thinking("<think>plan</think>text")
    ('plan', 'text')
    >>> split_thinking("<think>perhaps it is 12, but")
    ('perhaps it is 12, but', '')
    """
    opening, closing = f"<{tag}>", f"</{tag}>"
    first, *later = raw.split(opening)
    thoughts: list[str] = []
    visible: list[str] = []
    if opened or closing in first:
        later.insert(0, first)
    else:
        visible.append(first)
    for part in later:
        thought, closed, text = part.rpartition(closing)
        thoughts.append(thought if closed else part)
        visible.append(text if closed else "")
    return "\n".join(thoughts).strip() or None, "".join(visible).strip()
