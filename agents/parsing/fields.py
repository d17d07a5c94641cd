"""Labelled fields, such as `EQUITY: 0.45`, under whatever markup a model puts on them."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

_MARKUP = re.compile(
    r"\\(?:text(?:bf)?|mathbf|boxed)\b|\\[()\[\]]|\\(?=%)|[`$\u200b-\u200f\u2060\ufeff]"
    r"|(?<![\d)] )(?<![\d)])\*|\*(?! ?[\d(])|(?<![^\W_])_++|_++(?![^\W_])"
)
_QUALIFIER = r"(?:(?:my|final|estimated|hand|the|applied) ){0,2}"
_COMPARED = re.compile(r"(?:[<>=≤≥]|\b(?:vs\.?|than|exceeds|above|below)) ?\Z")
_FIRST_LINE = re.compile(r"\s*+([^\n]*+)")


@dataclass(frozen=True, slots=True)
class Field:
    label: str
    value: str
    start: int
    end: int


def plain(text: str) -> str:
    """The text without emphasis, LaTeX wrappers and invisible characters."""
    folded = unicodedata.normalize("NFKC", text).replace("\r\n", "\n").replace("\\approx", "≈")
    return _MARKUP.sub("", folded.replace("\\_", "_"))


def find_fields(text: str, labels: tuple[str, ...]) -> list[Field]:
    r"""Every labelled value in plain text, in order. A value ends with its line.

    >>> [(f.label, f.value) for f in find_fields("1. Pot odds:\n25%", ("POT_ODDS",))]
    [('POT_ODDS', '25%')]
    """
    marks = list(_own_marks(text, labels))
    fields = []
    for index, mark in enumerate(marks):
        limit = marks[index + 1].start() if index + 1 < len(marks) else len(text)
        line = _FIRST_LINE.match(text, mark.end(), limit)
        assert line is not None
        fields.append(Field(_label(mark), line[1].strip(), mark.start(), line.end()))
    return fields


def _own_marks(text: str, labels: tuple[str, ...]) -> Iterator[re.Match[str]]:
    """A number's label starts no field where it is a term, in a comparison or on a RULE line."""
    in_rule, seen_to = False, 0
    for mark in _label_pattern(labels).finditer(text):
        in_rule = in_rule and text.find("\n", seen_to, mark.start()) < 0
        compared = _COMPARED.search(text[max(mark.start() - 12, 0) : mark.start()])
        label, seen_to = _label(mark), mark.end()
        if label in ("RULE", "DECISION") or not (in_rule or compared):
            in_rule = label == "RULE"
            yield mark


def _label(mark: re.Match[str]) -> str:
    return re.sub("[ -]", "_", next(filter(None, mark.groups())).upper())


@cache
def _label_pattern(labels: tuple[str, ...]) -> re.Pattern[str]:
    """A label opens a line or a sentence, or is a quoted key, or is in capitals outside quotes."""
    names = "|".join(label.replace("_", "[ _-]") for label in labels)
    opening = r"(?:\A\"|^[^\w\n\"']{0,12}(?:\d{1,2}[.)] {0,4})?|(?<=[.!?;,|] ))"
    aside = r"(?: ?\([^()\n]{0,60}\))?"
    places = (
        rf"{opening}(?i:{_QUALIFIER}({names}))",
        rf"[\"'](?i:({names}))[\"']",
        rf"(?<![\w\"'“])({names})",
    )
    return re.compile(rf"(?:{'|'.join(places)}){aside} ?:", re.MULTILINE)
