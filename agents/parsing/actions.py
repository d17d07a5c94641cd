"""The JSON action that ends a reply."""

import re

# Patterns, not a JSON parser: models use single quotes, comments and trailing commas.
_OBJECT = re.compile(r"\{(?:[^{}]++|\{[^{}]*+\})*+\}")
_ACTION = re.compile(r"""["'“{\s,]action["'”]?\s*+:\s*+["'“]?([^"'”,{}\n]{1,60})""", re.I)
_AMOUNT = re.compile(
    r"""["'“{\s,]amount["'”]?\s*+:\s*+["'“]?\$?"""
    r"(-?(?:\d{1,3}(?:,\d{3})++|\d++)(?:\.\d++)?(?:e\+?\d++)?)",
    re.I,
)
_ONLY_A_LIST = re.compile(r"[\s,;|`*-]*+(?:or[\s`*-]*+)?", re.I)


def read_action(text: str) -> dict[str, str | None] | None:
    """The last JSON action. A list of different ones is a menu, not a choice.

    >>> read_action('I raise. {"action": "RAISE", "amount": "60"} Good luck!')
    {'action': 'raise', 'amount': '60'}
    """
    found = _action_objects(text)
    if not found:
        return None
    names = _names(found[-1][0])
    if len(found) > 1 and _ONLY_A_LIST.fullmatch(text, found[-2].end(), found[-1].start()):
        names |= _names(found[-2][0])
    if len(names) > 1:
        return None
    amount = _AMOUNT.search(found[-1][0])
    return {"action": names.pop(), "amount": amount[1] if amount else None}


def without_actions(text: str) -> str:
    """The text with a line break in place of each JSON action."""
    return _OBJECT.sub(lambda found: "\n" if _ACTION.search(found[0]) else found[0], text)


def _action_objects(text: str) -> list[re.Match[str]]:
    return [found for found in _OBJECT.finditer(text) if _ACTION.search(found[0])]


def _names(json_text: str) -> set[str]:
    return {name.strip().lower() for name in _ACTION.findall(json_text)}
