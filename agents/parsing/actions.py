"""The JSON action that ends a reply."""

import json
import re
from contextlib import suppress

# Patterns, not a JSON parser: models use single quotes, comments and trailing commas.
_OBJECT = re.compile(r"\{(?:[^{}]++|\{[^{}]*+\})*+\}")
_ACTION = re.compile(r"""["'“{\s,]action["'”]?\s*+:\s*+["'“]?([^"'”,{}\n]{1,60})""", re.I)
_AMOUNT = re.compile(
    r"""["'“{\s,]amount["'”]?\s*+:\s*+["'“]?\$?"""
    r"(-?(?:\d{1,3}(?:,\d{3})++|\d++)(?:\.\d++)?(?:e\+?\d++)?)",
    re.I,
)
_MESSAGE = re.compile(r'"message"\s*+:\s*+("(?:[^"\\]++|\\.)*+")', re.I)
_BETWEEN_KEYS = re.compile(r""",\s*+(?=["']\w[\w -]{0,30}["']\s*+:)""")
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
    action = {"action": names.pop(), "amount": amount[1] if amount else None}
    if message := _MESSAGE.search(found[-1][0]):
        with suppress(ValueError):
            action["message"] = json.loads(message[1], strict=False)
    return action


def action_words(text: str) -> str:
    """The JSON object that `read_action` reads."""
    return found[-1][0] if (found := _action_objects(text)) else ""


def without_actions(text: str) -> str:
    """The text with a line break in place of each JSON action."""
    return _OBJECT.sub(lambda found: "\n" if _ACTION.search(found[0]) else found[0], text)


def without_action_keys(text: str) -> str:
    """The text without each JSON action's `action` key. Its other keys get a line each."""

    def other_keys(found: re.Match[str]) -> str:
        if not _ACTION.search(found[0]):
            return found[0]
        members = _BETWEEN_KEYS.split(found[0][1:-1])
        kept = [member for member in members if not _ACTION.search(f" {member}")]
        return "\n".join(["", *kept, ""])

    return _OBJECT.sub(other_keys, text)


def _action_objects(text: str) -> list[re.Match[str]]:
    return [found for found in _OBJECT.finditer(text) if _ACTION.search(found[0])]


def _names(json_text: str) -> set[str]:
    return {name.strip().lower() for name in _ACTION.findall(json_text)}
