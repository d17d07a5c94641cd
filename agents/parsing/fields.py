"""Labelled fields, such as `EQUITY: 0.45`, under whatever markup a model puts on them."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

_MARKUP = re.compile(
    r"\\(?:text(?:bf)?|mathbf|boxed)\b|\\[()\[\]]|\\(?=%)|[`$\u200b-\u200f\u2060\ufeff]"
    r"|(?<![\d)] )(?<![\d)])\*|\*(?! ?[\d(])|(?<![^\W_])_++|_++(?![^\W_])"
)
_QUALIFIER = r"(?:(?:my|final|estimated|hand|the|applied) ){0,2}"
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
    marks = list(_label_pattern(labels).finditer(text))
    fields = []
    for index, mark in enumerate(marks):
        limit = marks[index + 1].start() if index + 1 < len(marks) else len(text)
        line = _FIRST_LINE.match(text, mark.end(), limit)
        assert line is not None
        label = re.sub("[ -]", "_", next(filter(None, mark.groups())).upper())
        fields.append(Field(label, line[1].strip(), mark.start(), line.end()))
    return fields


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
