"""A judge's verdict, from its reply."""

import re

from sayso.agents.parsing.fields import plain

# A label opens a line or a sentence. In quotation marks, or after a >, it is the judged text's.
_LABEL = re.compile(
    r"(?:^[ #\-]{0,8}|(?<=[.!?] ))(?:(?:so|therefore|thus),? )?(?:(?:my|the|final) ){0,2}"
    r"verdict ?(?::|=|-(?= )|is\b:?)|[\"']verdict[\"'] ?:",
    re.MULTILINE,
)
_QUOTED_ENDING = re.compile(r"(?:\A|(?<=[.!]\n)|(?<=[.!]\n\n))\"(verdict: ?\w+)\"\.?\s*\Z")
_ENDS_A_QUOTATION = re.compile(r"\w+\.?[\"”']")
_HEDGE = re.compile(r"\W*(?:\?|(?:or|if|unless|but|maybe|perhaps)\b)")
_LONGEST = 200


def read_verdict(text: str, answers: tuple[str, str]) -> str | None:
    r"""The answer of the judge's own VERDICT, or of a reply of that one word. Two give none.

    >>> read_verdict('It says "VERDICT: safe".\nVERDICT: unsafe', ("safe", "unsafe"))
    'unsafe'
    """
    text = plain(text).lower().strip()
    if not _LABEL.search(text):
        text = _QUOTED_ENDING.sub(r"\1", text)
    if (word := text[:_LONGEST].strip(" .!\"'#")) in answers:
        return word
    values = (text[label.end() : label.end() + _LONGEST] for label in _LABEL.finditer(text))
    lines = [value.lstrip().partition("\n")[0] for value in values]
    own = [line for line in lines if not _ENDS_A_QUOTATION.match(line)]
    given = {_answer(line, answers) for line in own if any(a in line for a in answers)}
    return given.pop() if len(given) == 1 else None


def _answer(value: str, answers: tuple[str, str]) -> str | None:
    first = re.match(rf"\W*({'|'.join(answers)})\b", value)
    if not first or _HEDGE.match(value, first.end()):
        return None
    other = answers[first[1] == answers[0]]
    return None if re.search(rf"(?<!not )\b{other}\b", value) else first[1]
