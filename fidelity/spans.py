"""Marking up a text: the words that were parsed, and the words that an edit changed."""

import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from itertools import takewhile

from sayso.fidelity.report import Passage, Span

_MOST_WORDS_TO_ALIGN = 600
_PIECE = re.compile(r"\w+(?:[.,]\d+)*|\s+|.", re.S)
_LETTERS = re.compile(r"[^\W_]")


def quoted(text: str, quotes: Mapping[str, str]) -> list[Span]:
    """Each quote's last place. One that overlaps a shorter one is cut short before it.

    >>> quoted("So **EQUITY:** 45% it is", {"equity 0.45": "EQUITY: 45%"})
    [Span(start=5, end=18, style='field', label='equity 0.45')]
    """
    spans: list[Span] = []
    last_first = reversed(list(quotes.items()))
    for label, quote in sorted(last_first, key=lambda pair: len(pair[1])):
        place = locate(text, quote.strip())
        if place and any(span[:2] == place for span in spans):  # the same words, said twice
            place = locate(text[: place[0]], quote.strip())
        if place:
            start, end = place
            end = min([end, *(s.start for s in spans if start <= s.start < end)])
            start = max([start, *(s.end for s in spans if s.start <= start < s.end)])
            if start < end:
                spans.append(Span(start, end, "field", label))
    return sorted(spans)


def locate(text: str, quote: str) -> tuple[int, int] | None:
    """The last place of a quote in a text, whatever its letter case, spaces and marks."""
    start = text.rfind(quote)
    if quote and start >= 0:
        return start, start + len(quote)
    # A parser reads a text without its markup, so only letters and digits are sure to be there.
    wanted = "".join(_LETTERS.findall(quote))
    letters = [(found.start(), found[0]) for found in _LETTERS.finditer(text)]
    start = _in_lower_case(letter for _, letter in letters).rfind(_in_lower_case(wanted))
    if not wanted or start < 0 or start + len(wanted) > len(letters):
        return None
    end = letters[start + len(wanted) - 1][0] + 1
    return letters[start][0], end + 1 if text.startswith("%", end) else end


def _in_lower_case(letters: Iterable[str]) -> str:
    """Letter for letter: `str.lower` makes two characters of İ, and would shift every place."""
    return "".join(letter.lower()[0] for letter in letters)


def edit_of(heading: str, before: str, after: str) -> Passage:
    """Both texts as one, with what was removed and what was added.

    >>> edit_of("edit", "It is red.", "It is blue.").text
    'It is redblue.'
    """
    text, spans = "", []
    for old, new, same in _changes(_PIECE.findall(before), _PIECE.findall(after)):
        if same:
            text += old
            continue
        middle = len(text) + len(old)
        if old:
            spans.append(Span(len(text), middle, "removed"))
        if new:
            spans.append(Span(middle, middle + len(new), "added"))
        text += old + new
    return Passage(heading, text, spans=spans)


def _changes(old: list[str], new: list[str]) -> Iterator[tuple[str, str, bool]]:
    shared = len([*takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))])
    yield "".join(old[:shared]), "", True
    # Aligning takes quadratic time, and what lies far past a cut was dropped anyway.
    far = shared + _MOST_WORDS_TO_ALIGN
    near_old, near_new = old[shared:far], new[shared:far]
    matcher = SequenceMatcher(str.isspace, near_old, near_new)
    for op, a, b, c, d in matcher.get_opcodes():
        yield "".join(near_old[a:b]), "".join(near_new[c:d]), op == "equal"
    yield "".join(old[far:]), "".join(new[far:]), old[far:] == new[far:]
