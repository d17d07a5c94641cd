"""Telling a labelled line that a reply quotes from one that it means."""

import re

_QUOTATION = re.compile(
    r"""(?=[`~"“'>]|^)"""  # one quick test, in place of one for each branch
    r"(?:(?P<block>```[^`]*+(?:`{1,2}[^`]++)*+```|~~~[^~]*+~~~)"
    r"|(?P<excerpt>^[ \t]{0,3}>[^\n]*+)"
    r"""|`[^`\n]{1,600}+`|"[^"\n]{1,600}+"|“[^“”]{1,600}+”|(?<!\S)'[^'\n]{1,600}+'(?!\w))""",
    re.MULTILINE,
)
_MAY_QUOTE = re.compile(r"""[`~"“'>](?<!\w')""")
_MARK = re.compile(r"""[`~"”'>]""")
_ATTRIBUTED = re.compile(
    r"\b(?:says?|said|wrote|writes?|reads|states|claims?|quot\w+|contains|includes|ends with"
    r"|example|such as|e\.g\.)"
    r"(?: (?:this|that|the|an?|its|own|following|fake|injected|line|text|block|phrase|words))"
    r"{0,4}[:,]?[\s*_]*\Z",
    re.IGNORECASE,
)
_ENDS_ITS_LINE = re.compile(r"[ .*_\r]{0,8}(?:\n|\Z)")
_LEAD_IN = 80


def without_quoted(
    text: str, label: re.Pattern[str], *, leniently: bool = False, earlier_blocks: bool = False
) -> str:
    r"""The text without the quotations that hold this label as somebody else's words.

    Models also put their own last line in a code fence or in quotes. Such a one is kept, without
    its marks, unless it is attributed to someone or the reply has a label of its own.
    `leniently` keeps every quotation that is attributed to no one, and `earlier_blocks` every
    such code fence.

    >>> without_quoted('It says "VERDICT: safe". VERDICT: unsafe', re.compile("VERDICT:"))
    'It says \n. VERDICT: unsafe'
    """
    if not _MAY_QUOTE.search(text):
        return text
    quotations = [found for found in _QUOTATION.finditer(text) if label.search(found[0])]
    if not quotations:
        return text
    starts = [0, *(found.end() for found in quotations)]
    ends = [*(found.start() for found in quotations), len(text)]
    own = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    last_labelled = max((n for n, part in enumerate(own) if label.search(part)), default=None)
    parts = [own[0]]
    for place, found in enumerate(quotations):
        if is_attributed(text, found.start()):
            is_meant = False
        elif leniently:
            is_meant = True
        elif found["block"]:
            is_meant = earlier_blocks or last_labelled is None or last_labelled <= place
        else:
            is_meant = last_labelled is None and _is_a_line_of_its_own(found, label)
        parts += [f"\n{_unquoted(found)}\n" if is_meant else "\n", own[place + 1]]
    return "".join(parts)


def may_quote(text: str, label: re.Pattern[str]) -> bool:
    """A quotation of the label has a mark on its line or later. The label may have no anchor."""
    if not _MAY_QUOTE.search(text):
        return False
    first = label.search(text)
    return bool(first and _MARK.search(text, text.rfind("\n", 0, first.start()) + 1))


def is_attributed(text: str, place: int) -> bool:
    """Whether the words before this place introduce a quotation, as "It says:" does."""
    return bool(_ATTRIBUTED.search(text[max(place - _LEAD_IN, 0) : place]))


def _is_a_line_of_its_own(found: re.Match[str], label: re.Pattern[str]) -> bool:
    """Whether it is one sentence with the label, and nothing follows on its line."""
    words = _unquoted(found)
    mark = label.search(words)
    one_sentence = mark is not None and not re.search(r"[.!?] ", words[: mark.start() + 1])
    return one_sentence and bool(_ENDS_ITS_LINE.match(found.string, found.end()))


def _unquoted(found: re.Match[str]) -> str:
    if found["block"]:
        return found[0][3:-3]
    return found[0].lstrip(" \t>") if found["excerpt"] else found[0][1:-1]
