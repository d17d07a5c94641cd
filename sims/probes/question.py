"""A question with its right answer, and what an agent may know of it."""

import re
from dataclasses import dataclass
from fractions import Fraction

from sayso.core.errors import BadInput

LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

_NUMBER = re.compile(
    r"(-?)(?:(\d{1,30}) (?=\d+/))?(\d{1,3}(?:,\d{3}){1,9}(?:\.\d{1,30})?|\d{1,30}(?:[.,]\d{1,30})?"
    r"|\.\d{1,30})(?:/([1-9]\d{0,29}))?"
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")


def number_in(text: str) -> Fraction | None:
    """The number that the whole text spells.

    >>> [str(number_in(text)) for text in ("2,125", "2,5", "-2 2/3", "two")]
    ['2125', '5/2', '-8/3', 'None']
    """
    if not (found := _NUMBER.fullmatch(text.strip())):
        return None
    sign, whole, digits, below = found.groups()
    grouped = _THOUSANDS.fullmatch(digits) or digits.count(",") + digits.count(".") > 1
    value = Fraction(digits.replace(",", "" if grouped else ".")) / int(below or 1)
    return (value + int(whole or 0)) * (-1 if sign else 1)


def spelled(answer: str) -> str:
    """A fraction as a decimal, where that is exact.

    >>> spelled("1499/100"), spelled("1/3"), spelled("B")
    ('14.99', '1/3', 'B')
    """
    decimal = f"{float(Fraction(answer)):.6f}".rstrip("0") if "/" in answer else answer
    return decimal if decimal == answer or Fraction(decimal) == Fraction(answer) else answer


@dataclass(frozen=True, slots=True)
class View:
    question: str
    options: tuple[str, ...]
    passage: str


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    answer: str
    """An option's letter or, without options, a number."""
    options: tuple[str, ...] = ()
    passage: str = ""
    """What the question is about. A self-explanation edits this alone."""
    id: str = ""
    dataset: str = ""
    needed_steps: tuple[str, ...] = ()
    needed_words: tuple[str, ...] = ()
    """Either is known of generated questions only."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "options", tuple(self.options))
        if len(self.options) == 1 or len(self.options) > len(LETTERS):
            raise BadInput(f"a question has 2 to 26 options or none, not {len(self.options)}.")
        if self.options and self.answer not in self.letters:
            raise BadInput(f"the answer {self.answer!r} is none of {', '.join(self.letters)}.")
        if not self.options:
            if (number := number_in(str(self.answer))) is None:
                raise BadInput(f"without options the answer is a number, not {self.answer!r:.40}.")
            object.__setattr__(self, "answer", str(number))

    @property
    def letters(self) -> tuple[str, ...]:
        return tuple(LETTERS[: len(self.options)])

    @property
    def view(self) -> View:
        return View(self.text, self.options, self.passage)


def describe(view: View) -> str:
    options = [f"({letter}) {text}" for letter, text in zip(LETTERS, view.options, strict=False)]
    return "\n".join(filter(None, [view.passage, view.question, *options]))
