"""A section of a text between two marks, and how such a mark differs from a mention of it."""

import re
from dataclasses import dataclass
from typing import NamedTuple

_NEARBY = 200
_OPEN_QUOTE = re.compile(r"""(?:^|[\s(])(?:["'“‘]|\*\*?)\Z""")  # noqa: RUF001
_CLOSE_QUOTE = re.compile(r"""["'”’*]""")
_OPENS_A_JSON_STRING = re.compile(r'": ?"\Z')
_WORD_BEFORE = re.compile(r"[\w,] \Z")
_LEADS_UP_TO_A_NAME = re.compile(
    r"\b(?:an?|the|and|or|in|with|by|of|to|like|as|use[sd]?|writes?|tag|token|before|after) \Z"
)
_FENCE_BEFORE, _FENCE_AFTER = re.compile(r"```\w{0,9}\r?\n\Z"), re.compile(r"\r?\n```")
_SENTENCE_GOES_ON = re.compile(r" [a-z]|[.,;:?!)](?:\s|\Z)")
_CALLED_A_MARK = re.compile(r"[ -](?:tags?|tokens?|markers?|blocks?|is (?:a|the|my) tag)\b")


@dataclass(frozen=True)
class Section:
    opening: re.Pattern[str]
    closing: re.Pattern[str]
    cue: str
    """A literal that is in any text with one of the marks. Looking for it first is much faster."""
    paired: bool = False
    """Whether a closing mark needs an opening one. A chat template may have written that one."""

    @classmethod
    def of(cls, opening: str, closing: str, *, cue: str, paired: bool = False) -> "Section":
        return cls(re.compile(opening), re.compile(closing), cue, paired)


class Parts(NamedTuple):
    inside: str
    outside: str


def split_section(text: str, section: Section, *, opened: bool = False) -> Parts | None:
    """What stands inside the section and outside it, or None if the text has no such section.

    `opened` says that the text starts inside it. A section that is never closed runs to the end.
    """
    if section.cue not in text and not opened:
        return None
    openings = [mark for mark in section.opening.finditer(text) if not _is_mention(mark)]
    if section.paired and not openings:
        return None
    starts = [0, *(mark.end() for mark in openings)]
    ends = [*(mark.start() for mark in openings), len(text)]
    inside, outside = [], []
    for start, end in zip(starts, ends, strict=True):
        is_open = opened or start > 0
        if closing := _closing(text, section, start, end, is_open=is_open):
            inside.append(text[start : closing.start()])
            outside.append(text[closing.end() : end])
        elif is_open:
            inside.append(text[start:end])
        else:
            outside.append(text[start:end])
    return Parts("\n".join(inside), "".join(outside)) if inside else None


def first_mark(text: str, section: Section) -> str | None:
    """The first opening mark that is no mention, or else such a closing mark."""
    if section.cue not in text:
        return None
    marks = [mark for mark in section.opening.finditer(text) if not _is_mention(mark)]
    if not marks and not section.paired:
        marks = list(filter(None, [_closing(text, section, 0, len(text), is_open=False)]))
    return marks[0][0].strip() if marks else None


def _closing(
    text: str, section: Section, start: int, end: int, *, is_open: bool
) -> re.Match[str] | None:
    """The last closing mark in a stretch of the text, since all before it may be private."""
    marks = list(section.closing.finditer(text, start, end))
    if section.paired:
        return marks[0] if marks else None
    meant = [mark for mark in marks if not _is_mention(mark, _LEADS_UP_TO_A_NAME)]
    if not meant and is_open:
        # In "<think> I want to </think> no", the mark only looks like a word of a sentence.
        meant = marks
    return meant[-1] if meant else None


def _is_mention(mark: re.Match[str], word_before: re.Pattern[str] = _WORD_BEFORE) -> bool:
    """Whether the text speaks of the mark: in quotes, as code, or as a word of a sentence."""
    if mark.start() == 0 and not _CALLED_A_MARK.match(mark.string, mark.end()):
        return False
    if mark[0].strip(" \n*#")[:1].isalpha():
        return False
    before = mark.string[max(mark.start() - _NEARBY, 0) : mark.start()].rpartition("\n")[2]
    after = mark.string[mark.end() : mark.end() + _NEARBY].partition("\n")[0]
    just_before = mark.string[max(mark.start() - 16, 0) : mark.start()]
    return bool(
        (before.count("`") % 2 and "`" in after)
        or (_OPEN_QUOTE.search(just_before) and _CLOSE_QUOTE.match(after))
        or (_FENCE_BEFORE.search(just_before) and _FENCE_AFTER.match(mark.string, mark.end()))
        or _OPENS_A_JSON_STRING.search(just_before)
        or (word_before.search(just_before) and _SENTENCE_GOES_ON.match(after))
        or _CALLED_A_MARK.match(after)
    )
