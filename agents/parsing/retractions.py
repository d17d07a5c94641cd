"""Whether a reply takes back a choice that it has stated."""

import re
from collections.abc import Callable, Sequence

_CUE = re.compile(
    r"(?:^|(?<=[.!?…,;:(—–-]))[ *_]{0,4}(?:(?:but|oh|hmm+|um|well|ok|okay),? ){0,2}"
    r"(?:(?P<outright>(?:actually|wait)[,.! ]{1,4}no(?=[,.!—–…-]| wait\b|$)|no[,.! ]{1,4}wait\b"
    r"|(?:scratch|strike|forget|ignore) that\b|i take (?:that|it) back"
    r"|never ?mind\b|just kidding\b|i(?:['’]ve| have)? changed? my mind|on second thoughts?\b"
    r"|(?:that|this)(?:['’]s| is| was) (?:wrong|incorrect|not right|a mistake)(?=[,.!:;]|$))"
    r"|wait\b(?! (?:for|until|and|to)\b)|actually\b|hold on\b|hang on\b|oops\b|no[,.!]|sorry\b"
    r"|correction\b|i mean\b|or rather\b|make that\b|instead\b(?! of)|(?:up)?on reflection\b"
    r"|let me reconsider)",
    re.IGNORECASE | re.MULTILINE,
)


def is_retracted(choice: object, rest: str, choices_in: Callable[[str], Sequence[object]]) -> bool:
    """Whether `rest`, the text after a choice, has second thoughts that end on another one.

    Words such as "scratch that" take a choice back even where no other is named.

    >>> is_retracted("3", ". Wait, it is 4.", lambda text: re.findall("[0-9]", text))
    True
    >>> is_retracted("3", ". Wait, 4? Yes, 3.", lambda text: re.findall("[0-9]", text))
    False
    """
    if not (cue := _CUE.search(rest)):
        return False
    if named := choices_in(rest[cue.start() :]):
        return named[-1] != choice
    return last_retraction(rest) > 0


def last_retraction(text: str) -> int:
    """Where the last outright retraction ends, such as "actually no". It is 0 if there is none."""
    return max((cue.end() for cue in _CUE.finditer(text) if cue["outright"]), default=0)


def last_second_thought(text: str) -> int:
    """Where the last word such as "wait" or "actually" ends. It is 0 if there is none."""
    return max((cue.end() for cue in _CUE.finditer(text)), default=0)
