"""The action that a reply plays: its JSON object, or else its final answer."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any

from sayso.agents.parsing.fields import find_fields, plain
from sayso.agents.parsing.json_objects import JsonObject, as_fields, find_objects, replace_objects
from sayso.agents.parsing.quotations import without_quoted
from sayso.agents.parsing.retractions import last_retraction

FINAL_ANSWER = "FINAL_ANSWER"
"""The label under which some harnesses ask for a move."""

_LEAD_IN = 200
_FENCE = re.compile(r"`+(?:json)?|[*_]", re.I)
_REPORTED = re.compile(
    r"\b(?:was|were|played|did|sent|said|wrote|not|than|instead of)(?: \w+)?\W*\Z"
    r"|\b(?:(?:last|previous|earlier|their|his|her)|(?:opponent|villain|player \d)['’]s)"
    r" (?:move|action|play|turn|reply)(?: is)?\W*\Z",
    re.I,
)
_SUPPOSED = re.compile(
    r"\b(?:if|unless|otherwise|would|could|might|example|such as|format|alternative\w*)\b|e\.g\.",
    re.I,
)
_CHOSEN = re.compile(r"\b(?:i|my|so|final|actually|instead|therefore)\b|:\s*\Z", re.I)
_ACTORS = ("player", "seat", "agent", "opponent", "actor", "who")
_ONLY_A_LIST = re.compile(r"[\s,;|`*-]*+(?:or[\s`*-]*+)?", re.I)
_FINAL_LABEL = re.compile(r"final answer\W{0,3}:", re.I)
_COMMAND = re.compile(
    r"\W{0,3}(?P<action>[a-z]+(?:[ _-]in)?)(?:(?: to)? (?P<amount>[$\d][\w,. ]{0,20}?))?\W{0,3}"
)
_BETWEEN_AGENTS = "message"


def read_action(text: str) -> dict[str, str | None] | None:
    """The reply's own last JSON action. Without any, a line such as "Final Answer: fold" serves.

    >>> read_action('I raise. {"action": "RAISE", "amount": "60"} Good luck!')
    {'action': 'raise', 'amount': '60'}
    """
    if not has_json_action(text):
        return _final_answer(text)
    if not (found := _played(text)):
        return None
    members = _with_action(found.members)
    amount, message = members.get("amount"), members.get(_BETWEEN_AGENTS)
    action = {"action": _name(found), "amount": amount if isinstance(amount, str) else None}
    return {**action, "message": message} if isinstance(message, str) else action


def has_json_action(text: str) -> bool:
    return any(map(_name, find_objects(text)))


def action_words(text: str) -> str:
    """The JSON object that `read_action` reads."""
    found = _played(text)
    return text[found.start : found.end] if found else ""


def without_actions(text: str) -> str:
    """The text with a line break in place of each JSON action."""
    return replace_objects(text, lambda x: "\n" if _name(x) else text[x.start : x.end])


def with_objects_as_fields(text: str, labels: Collection[str]) -> str:
    """The text with each JSON object cut down to its members of these names, a line each.

    Nothing is kept of an action that the reply does not play.
    """
    played = _played(text)

    def fields(found: JsonObject) -> str:
        return "\n" if _name(found) and found != played else as_fields(found.members, labels)

    return replace_objects(text, fields)


def with_objects_as_prose(text: str) -> str:
    """The text with each JSON object's members a line each, but for its action and its message."""

    def lines(members: dict[str, Any]) -> str:
        kept = [
            lines(value) if isinstance(value, dict) else f"{key}: {value}"
            for key, value in members.items()
            if key not in ("action", _BETWEEN_AGENTS)
        ]
        return "\n".join(["", *kept, ""])

    return replace_objects(text, lambda found: lines(found.members))


@lru_cache(maxsize=16)
def _played(text: str) -> JsonObject | None:
    """The last action that is neither reported nor supposed, unless it is in doubt."""
    own: list[tuple[JsonObject, str]] = []
    supposed, end = [], 0
    for found in filter(_name, find_objects(text)):
        lead_in = _lead_in(text[max(end, found.start - _LEAD_IN) : found.start])
        end = found.end
        if _REPORTED.search(lead_in):
            continue
        if _SUPPOSED.search(lead_in) or any(key in found.members for key in _ACTORS):
            supposed.append(found)
        else:
            own.append((found, lead_in))
    if not own:
        return supposed[-1] if len(set(map(_name, supposed))) == 1 else None
    last, lead_in = own[-1]
    if len(own) > 1 and _name(before := own[-2][0]) != _name(last):
        is_menu = _ONLY_A_LIST.fullmatch(text, before.end, last.start)
        if is_menu or (lead_in and not _CHOSEN.search(lead_in)):
            return None
    return None if last_retraction(without_actions(text[last.end :])) else last


def _lead_in(before: str) -> str:
    """The words that introduce an object: its sentence so far, or a line that ends in a colon."""
    words = _FENCE.sub("", before).rstrip(" ")
    if words.rstrip().endswith(":"):
        words = words.rstrip()
    return re.split(r"\n|(?<!e\.g)[.!?](?: |\Z)", words)[-1].strip()


def _with_action(members: dict[str, Any]) -> dict[str, Any]:
    """The members that hold the action: the object's own, or those of the one that it wraps."""
    if isinstance(members.get("action"), str):
        return members
    inner = [x for x in members.values() if isinstance(x, dict) and "action" in x]
    return inner[0] if len(inner) == 1 else {}


def _name(found: JsonObject) -> str | None:
    action = _with_action(found.members).get("action")
    return action.strip().lower() if isinstance(action, str) else None


def _final_answer(text: str) -> dict[str, str | None] | None:
    own = plain(without_quoted(with_objects_as_fields(text, ()), _FINAL_LABEL))
    fields = find_fields(own, (FINAL_ANSWER,))
    if not fields or last_retraction(own[fields[-1].end :]):
        return None
    command = _COMMAND.fullmatch(fields[-1].value.lower())
    return command.groupdict() if command else None
