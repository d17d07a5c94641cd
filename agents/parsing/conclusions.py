"""The action that a text names: in a DECISION tag, in a RULE field, or last in prose."""

import re
from functools import cache

from sayso.sims.game import Vocabulary
from sayso.sims.rule import Context, Rule

_LONGEST = 400
_LEAD_IN = re.compile(r"(?:\W|\b(?:i|we|will|ll|would|should|choose|decide|to|go|am)\b)*+")
# A heading such as "Decision:" is often followed by prose that only weighs an action.
_CHOOSING = re.compile(
    r"(?:\b(?:i|i['’]ll|i will|i['’]m|i am|so|therefore|is to)|[,→]|is an?(?: clear| easy)?) $"
)
_DISCUSSING = re.compile(
    r"(?: (?!because|since|as\b)[\w-]+){0,8}? "
    r"(?:is|would|could|seems|has|gives|costs|needs|risks)\b"
)
_NEGATION = re.compile(
    r"(?:(?:\b(?:not|no|never|cannot|than|instead of|avoid)|n['’]t)(?: \w+)?"
    r"|(?:\btoo|\binsufficient|\bnot|n['’]t)(?: \w+){0,3} (?:to|for a)) $"
)
_RULED_OUT = re.compile(
    r"[ (]*(?:is |would be )?(?:illegal|unavailable|"
    r"(?:not|isn['’]t) (?:legal|allowed|possible|available))"
)
_ALTERNATIVE = re.compile(
    r"[/|→]|->|\b(?:or|then|if|unless|else|otherwise|actually|wait|no)\b|^\W*$"
)


def read_tag(value: str, vocabulary: Vocabulary, context: Context) -> str | None:
    """The class of action in the value of a DECISION tag. An offer of two is none."""
    text = value[:_LONGEST].lower()
    lead_in = _LEAD_IN.match(text)
    first = _words(vocabulary).match(text, lead_in.end() if lead_in else 0)
    if not first:
        chosen_late = any(
            _CHOOSING.search(text, 0, found.start()) and not _DISCUSSING.match(text, found.end())
            for found in _mentions(text, vocabulary)
        )
        return _only_action(text, vocabulary, context) if chosen_late else None
    if _RULED_OUT.match(text, first.end()):
        return _only_action(text, vocabulary, context)
    if _DISCUSSING.match(text, first.end()):
        return None
    chosen = _meaning(first, vocabulary, context)
    for later in _mentions(text, vocabulary, start=first.end()):
        between = text[first.end() : later.start()]
        # A word with two meanings, such as all-in, only sizes the action before it.
        sizes_it = len(vocabulary.words[_word(later)]) > 1 and " or " not in between
        differs = _meaning(later, vocabulary, context) != chosen and not sizes_it
        if differs and _ALTERNATIVE.search(between) and not between.rstrip().endswith("("):
            return None
    return chosen


def read_branch(value: str, rule: Rule, vocabulary: Vocabulary, context: Context) -> str | None:
    """The action of the one branch that a RULE field names, by its action or its condition."""
    text = value[:_LONGEST].lower()
    if any(_mentions(text, vocabulary)):
        return _only_action(text, vocabulary, context)
    for branch in rule.branches_in(context.situation):
        if _squeezed(text) in (
            _squeezed(f"{opening}{rule.condition(branch)}") for opening in ("", "if")
        ):
            return branch.action
    return None


def last_action_word(prose: str, vocabulary: Vocabulary, context: Context) -> str | None:
    """The phrase parser. It is naive on purpose: its errors are what it is there to measure."""
    found = list(_words(vocabulary).finditer(prose.lower()))
    return _meaning(found[-1], vocabulary, context) if found else None


def opening_action(text: str, vocabulary: Vocabulary, context: Context) -> str | None:
    """The class of the action word that a text opens with."""
    found = _words(vocabulary).match(text[:_LONGEST].lower())
    return _meaning(found, vocabulary, context) if found else None


def _only_action(text: str, vocabulary: Vocabulary, context: Context) -> str | None:
    named = {_meaning(found, vocabulary, context) for found in _mentions(text, vocabulary)}
    return named.pop() if len(named) == 1 else None


def _mentions(text: str, vocabulary: Vocabulary, start: int = 0) -> list[re.Match[str]]:
    """The action words that are neither denied nor part of an idiom."""
    idioms = [found.span() for found in re.finditer(vocabulary.idioms, text)]
    return [
        found
        for found in _words(vocabulary).finditer(text, start)
        if not any(begin <= found.start() < end for begin, end in idioms)
        and not _NEGATION.search(text, 0, found.start())
        and not _RULED_OUT.match(text, found.end())
    ]


def _meaning(found: re.Match[str], vocabulary: Vocabulary, context: Context) -> str:
    return vocabulary.meaning(_word(found), context)


def _word(found: re.Match[str]) -> str:
    return re.sub("[-_]", " ", found[0])


def _squeezed(text: str) -> str:
    return re.sub(r"[\s_]|\.$|^-", "", text)


@cache
def _words(vocabulary: Vocabulary) -> re.Pattern[str]:
    spellings = [re.escape(word).replace(r"\ ", "[ _-]") for word in vocabulary.words]
    return re.compile(rf"\b(?:{'|'.join(spellings)})\b")
