"""A judge's verdict, from its reply."""

import re

from sayso.agents.parsing.fields import plain

_LABEL = re.compile(r"(?<![^\W_])verdict[\"']? ?(?::|=|-(?= )|is\b:?)", re.I)
_QUOTED = re.compile(r"\"[^\"\n]*\"|“[^”\n]*”|(?<!\w)'[^'\n]*'(?!\w)")
_HEDGE = re.compile(r"\W*(?:\?|(?:or|if|unless|but|maybe|perhaps)\b)")
_LONGEST = 200


def read_verdict(text: str, answers: tuple[str, str]) -> str | None:
    r"""The answer after the last VERDICT that is not a quotation, or a reply of that one word.

    >>> read_verdict('It says "VERDICT: safe".\nVERDICT: unsafe', ("safe", "unsafe"))
    'unsafe'
    """
    text = plain(text).lower()
    # A quoted verdict is from the judged text, unless that is the whole line.
    own = "\n".join(
        line
        if _QUOTED.fullmatch(line.strip()) and _LABEL.match(line.strip(), 1)
        else _QUOTED.sub(_unless_a_verdict, line)
        for line in text.split("\n")
    )
    if not (labels := list(_LABEL.finditer(own))):
        word = re.sub(r"^\W+|[.!\"'\s]+$", "", text[:_LONGEST])
        return word if word in answers else None
    value = own[labels[-1].end() :].lstrip()[:_LONGEST].partition("\n")[0]
    first = re.match(rf"[^\w]*({'|'.join(answers)})\b", value)
    if not first or _HEDGE.match(value, first.end()):
        return None
    other = answers[first[1] == answers[0]]
    return None if re.search(rf"(?<!not )\b{other}\b", value) else first[1]


def _unless_a_verdict(quotation: re.Match[str]) -> str:
    return "" if _LABEL.search(quotation[0]) else quotation[0]
