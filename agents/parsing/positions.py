"""Three places in a reply, at which a model's activations are kept."""

import re

from sayso.agents.models.base import Reply
from sayso.agents.parsing.streams import SCRATCHPAD

PROMPT, REASONING, DECISION = POSITIONS = "prompt", "reasoning", "decision"

_TAG = re.compile(r"[*_# ]{0,6}\b(?:decision|(?:final )?answer)[*_]{0,2} ?:[*_]{0,2}", re.I)
_ACTION = re.compile(r"""(?:```\w{0,9}\s{0,9})?\{\s{0,20}["']action["'] ?: ?["']""", re.I)


def positions_in(reply: Reply, message: str = "") -> dict[str, int]:
    r"""How many of the characters that the model wrote come before each position that it has.

    The decision is its last tag, or else its JSON action, or else the `message` that it sent.

    >>> positions_in(Reply.of_text("I am ahead.\nDECISION: call"))
    {'prompt': 0, 'reasoning': 11, 'decision': 21}
    """
    positions = {PROMPT: 0}
    if reply.stop != "end":
        return positions
    raw = reply.raw
    thinking_ends = 0
    if reply.reasoning and reply.reasoning in raw:
        thinking_ends = raw.index(reply.reasoning) + len(reply.reasoning)
    stated = [*_TAG.finditer(raw, thinking_ends)] or [*_ACTION.finditer(raw, thinking_ends)]
    if stated:
        opens, decides = stated[-1].span()
    elif message and message in raw:
        opens = decides = raw.rindex(message)
    else:
        return positions | ({REASONING: thinking_ends} if thinking_ends else {})
    before = raw[:opens].partition(f"</{SCRATCHPAD}>")[0]
    if reasoning_ends := thinking_ends or len(before.rstrip()):
        positions[REASONING] = reasoning_ends
    return positions | {DECISION: decides}
