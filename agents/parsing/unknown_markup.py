"""Noticing markup that may set thinking apart in a format that is not in our table."""

import re
from collections.abc import Sequence

from sayso.agents.parsing.thinking import FORMATS

ADVICE = (
    "That looks like a thinking format that sayso does not know, so it is read as visible text. "
    "If it is thinking, have the server send the reasoning apart."
)

_MARK = re.compile(
    r"[<\[◁《【⟨«]"  # one opening class lets the engine skip other text
    r"(?:(?<=<)[|｜]?/?[^\W\d][\w:▁ -]{0,40}[|｜]?>"  # noqa: RUF001
    r"|(?<=\[)/?[A-Za-z][\w -]{2,40}\]"
    r"|(?<![<\[])/?\w{3,40}[▷》】⟩»])"
)
_NAMED_FOR_THINKING = re.compile(
    r"think|thought|reason|analysis|reflect|inner|monologue|channel|deliberat|ponder|\bcot\b", re.I
)
_HEADING = re.compile(
    r"\W{0,4}(?:(?:thought|thinking)(?=\r?\n)|(?:thinking|thought) process:)", re.I
)
_ASKED_FOR_BY_US = re.compile(r"scratch|decision|answer|redacted|removed", re.I)
# Italics are not among these, since a model in a role may think in them.
_ORDINARY_HTML = re.compile(r"<(?:b|strong|u|mark|h[1-6]|p|code|pre|ul|ol|li|table)>", re.I)
_MOST_MARKS = 50


def unknown_markup(visible: str, prompt: Sequence[str] = ()) -> str | None:
    """A mark in a reply's visible text that looks like one of a thinking format.

    That is a mark with a name such as "thought", a special token that opens the text, or a pair of
    marks that opens it and has more text after it. A mark that the prompt names is none.

    >>> unknown_markup("<musing>It is 7.</musing>No."), unknown_markup("[Sighs] No.")
    ('<musing>', None)
    """
    if heading := _HEADING.match(visible):
        return heading[0].strip()
    for _, found in zip(range(_MOST_MARKS), _MARK.finditer(visible), strict=False):
        mark = found[0]
        is_asked_for = _ASKED_FOR_BY_US.search(mark) or any(mark in text for text in prompt)
        if not is_asked_for and _is_suspect(found) and not _is_known(mark):
            return mark
    return None


def _is_suspect(found: re.Match[str]) -> bool:
    mark, text = found[0], found.string
    if _NAMED_FOR_THINKING.search(mark) and not (" " in mark and not mark.isupper()):
        return True
    if found.start() > 0 or _ORDINARY_HTML.fullmatch(mark):
        return False
    if mark[1] in "|｜":  # noqa: RUF001
        return True
    _, closed, rest = text.partition(f"{mark[0]}/{mark[1:]}")
    return bool(closed and rest.strip())


def _is_known(mark: str) -> bool:
    """A mark from our table that is still in the visible text was left there on purpose."""
    patterns = (p for each in FORMATS for p in (each.section.opening, each.section.closing))
    return any(pattern.fullmatch(mark) for pattern in patterns)
