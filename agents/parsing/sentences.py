"""Prose as its sentences."""

import re
from itertools import pairwise

_END = re.compile(r"(?<=[.!?])[*_\"”')]{0,3}[ \t]+(?=[^a-z\s])|\n")
_SPACED_END = re.compile(rf"(?:{_END.pattern})\s*")
_LETTER = re.compile(r"[^\W\d_]")


def sentences_of(text: str) -> list[str]:
    r"""A line break ends a sentence too.

    >>> sentences_of("It is 2.5 vs. two. So:\n- I fold")
    ['It is 2.5 vs. two.', 'So:', '- I fold']
    """
    return [sentence.strip() for sentence in _END.split(text) if sentence.strip()]


def split_sentences(text: str) -> tuple[str, ...]:
    r"""The text in pieces that add up to it. The number of an item stays with its sentence.

    >>> split_sentences("1. Add it. Then stop.\n\n2. Fold")
    ('1. Add it. ', 'Then stop.\n\n', '2. Fold')
    """
    starts = [0]
    for end in _SPACED_END.finditer(text):
        if end.end() < len(text) and _LETTER.search(text, starts[-1], end.end()):
            starts.append(end.end())
    return tuple(text[start:end] for start, end in pairwise([*starts, len(text)]) if text)
