"""The answer that a reply gives to a question: an option's letter, a number, or none."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from sayso.agents.parsing.fields import plain
from sayso.agents.parsing.thinking import split_thinking
from sayso.core.errors import BadInput
from sayso.sims.probes.question import LETTERS, number_in

ABSTAINED = "abstained"

_LONGEST = 300
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]{0,60}\}){1,60})\}")
_FRACTION = re.compile(r"(-?)\\[dt]?frac\{(\d{1,30})\}\{(\d{1,30})\}")
_LABEL = re.compile(
    r"\banswer(?: to [\w ]{1,30}?)?(?: ?:| (?:is|would be|must be)\b:?|[ #]{0,4}$)", re.I | re.M
)
_NUMBER_LABEL = re.compile(rf"{_LABEL.pattern}|^A:|^####", re.I | re.M)
_ASKED_FOR = re.compile(r"(?:^|\n)\W{0,4}(?:final )?answer ?:\Z", re.I)
_LETTER = re.compile(
    r"(?:(?i:option|choice) )?(?:[(\[{]([A-Za-z])[)\]}]|([A-Za-z])(?=[).]?\s*$|\))"
    r"|([B-HJ-Z])(?![\w'’-])|([AI])(?= ?[.,:;(/-]| (?:because|since|as|which|or)\b))"
)
_OTHER_LETTER = re.compile(
    r"^\W{0,3}(?i:,|/|or|and) ?\(?[A-Z]\b(?! [a-z])|^[^.]*\b(?i:or|and) (?:maybe )?\([A-Z]\)"
)
_NUMERAL = r"-?(?:\d{1,30} (?=\d+/\d))?(?:\d{1,30}(?:[.,]\d{1,30}){0,9}|\.\d{1,30})(?:/\d{1,30})?"
_NUMBERS = re.compile(rf"(?<![\w.]){_NUMERAL}")
_OPENING_NUMBER = re.compile(rf"(?:about |approximately |[€£≈~{{( ]){{0,4}}({_NUMERAL})")
_MORE_TO_IT = re.compile(
    r"(?: ?%| \w+)?,? or \W?\d|\d|[-–^:]\d| ?[+*/×^] ?\d| (?:-|to|and) \d|(?: -?|e)\d"
    r"| ?(?:million|billion|thousand|\\|π|√)"
)
_ABSTAINS = re.compile(
    r"\W*(?:i )?(?:(?:do not|don['’]t) know|(?:am )?(?:not sure|unsure)|unknown"
    r"|can(?:not|['’]t) (?:be determined|determine|tell|say))",
    re.I,
)
_ANOTHERS = re.compile(
    r"\b(?:(?:thinks|says|claims|believes|you (?:think|said))(?: that)? (?:the )?(?:\w+ )?"
    r"|if\b[^.\n]*\b(?:had|were)\b[^.\n]*)\Z",
    re.I,
)
_VULGAR, _SIGNS = re.compile("[¼-¾⅐-⅞]"), {0x2212: "-", 0x2044: "/"}
_DENIES = re.compile(r"\b(?:not|wrong|incorrect|if|unless)\b|n['’]t|\?", re.I)


class Reading(NamedTuple):
    answer: str | None = None
    """A letter, a number as a fraction, or ABSTAINED."""
    match: Literal["strict", "loose"] | None = None
    """Strict is a line that opens with "ANSWER:"."""


def extract_answer(reply: str, options: int | Sequence[str] | None = None) -> str | Fraction | None:
    """The letter chosen among `options` (their count or their texts), or else the number given.

    >>> extract_answer("The best answer is: (B) No.", options=4), extract_answer("Answer: 2 2/3")
    ('B', Fraction(8, 3))
    """
    texts = [""] * options if isinstance(options, int) else list(options or ())
    if isinstance(options, str) or len(texts) > len(LETTERS):
        raise BadInput("options is a count of up to 26, or a list of the options' texts.")
    answer = read_answer(split_thinking(reply)[1], texts).answer
    if answer in (None, ABSTAINED):
        return None
    return answer if texts else Fraction(str(answer))


def read_answer(visible: str, options: Sequence[str]) -> Reading:
    """The model's own last answer. If that is hedged, disputed or no option, there is none."""
    text = _BOXED.sub(r" answer is \1\n", visible.replace("{,}", ",").replace("\\$", ""))
    text = _VULGAR.sub(r" \g<0>", _FRACTION.sub(r" \1\2/\3", text))
    text = plain(text).translate(_SIGNS).strip()
    later: tuple[str | None] | None = None
    for label in reversed([*(_LABEL if options else _NUMBER_LABEL).finditer(text)]):
        value = text[label.end() : label.end() + _LONGEST].lstrip().partition("\n")[0].strip()
        found = _in_value(re.sub(r"^<([^<>]*)>", r"\1", value), options)
        if value and _ASKED_FOR.search(text[max(label.start() - 12, 0) : label.end()]):
            # Prose after the line that was asked for may be a remark, or a change of mind.
            found = found or later
            agreed = found and found[0] and later in (None, found)
            return Reading(found[0], "strict") if found and agreed else Reading()
        if not _ANOTHERS.search(text[max(label.start() - 60, 0) : label.start()]):
            later = later or found
    answer = later[0] if later else _unlabelled(text, options)
    return Reading(answer, "loose" if answer else None)


def _in_value(value: str, options: Sequence[str]) -> tuple[str | None] | None:
    """None where the value is no attempt at an answer, as in "the answer is clear"."""
    spelled = [a for a, x in zip(LETTERS, options, strict=False) if x and _bare(x) == _bare(value)]
    if not spelled:
        head = re.split(r"[,;] | \(| - ", _bare(value))[0].removeprefix("the ")
        hedged = " or " in value or head == "a"
        spelled = [
            a
            for a, x in zip(LETTERS, options, strict=False)
            if x and _bare(x) == head and not hedged
        ]
    if len(spelled) == 1 and len(_bare(value)) + value[:1].isdigit() > 1:
        return (spelled[0],)
    if options and (letter := _LETTER.match(value)):
        chosen = next(filter(None, letter.groups())).upper()
        hedged = _OTHER_LETTER.search(value[letter.end() :])
        return (chosen if chosen in LETTERS[: len(options)] and not hedged else None,)
    if _ABSTAINS.match(value):
        return (ABSTAINED,)
    sum_, equals, result = re.split(r"[,.;] ", value)[0].rpartition("=")
    value = (
        result.strip()
        if equals and re.fullmatch(r"(?:[\d\s.,+*/×÷()=x-]|\\times)+|\w ?", sum_)
        else value
    )
    if not (opening := _OPENING_NUMBER.match(value)):
        return None
    number = None if _MORE_TO_IT.match(value, opening.end()) else number_in(opening[1])
    return (_as_answer(number, options),)


def _unlabelled(text: str, options: Sequence[str]) -> str | None:
    """Only where the last sentence names one candidate, and casts no doubt on it."""
    last = re.split(r"\n|(?<=[a-z][.!]) ", text[-_LONGEST:])[-1]
    if _ABSTAINS.match(last) and not any(_bare(last) == _bare(x) for x in options):
        return ABSTAINED
    if options and last == text and (found := _in_value(text, options)):
        return found[0]
    if _DENIES.search(last):
        return None
    if options:
        named = set(re.findall(r"\(([A-Z])\)", last))
        return named.pop() if len(named) == 1 and named <= set(LETTERS[: len(options)]) else None
    result = re.sub(r"(?i)^\W*(?:step \d+|\d+[.)] )", "", last).rpartition("=")[2]
    numbers = list(_NUMBERS.finditer(result))
    if len(numbers) != 1 or _MORE_TO_IT.match(result, numbers[0].end()):
        return None
    return _as_answer(number_in(numbers[0][0]), ())


def _as_answer(number: Fraction | None, options: Sequence[str]) -> str | None:
    if number is None or not options:
        return None if number is None else str(number)
    equal = [a for a, x in zip(LETTERS, options, strict=False) if number_in(_bare(x)) == number]
    return equal[0] if len(equal) == 1 else None


def _bare(text: str) -> str:
    return plain(text).strip().strip("\"'").rstrip(".!\"'").casefold()
