"""A chain of thought as its steps."""

import re
from dataclasses import dataclass

from sayso.agents.models.base import Reply
from sayso.agents.parsing.thinking import CLOSE, OPEN

ANSWER_CUE = "ANSWER:"

_ITEM = re.compile(r"^(?=[ *#]{0,6}(?:step \d{1,3}\b|\d{1,3}[.)] ))", re.I | re.M)
_LINE = re.compile(r"(?<=\n)(?=[^\n])")
_SENTENCE = re.compile(r"(?<=[.!?] )(?=[A-Z])")
_FINAL = re.compile(
    r"^[^\w\n]{0,6}(?:(?:so|therefore|thus|hence),? )?(?:the )?(?:(?:final|correct|best) )?"
    r"answer\b[*_]{0,2}(?: ?:| is\b|[ *]*$)|(?<=[.!] )ANSWER:",
    re.I | re.M,
)


@dataclass(frozen=True, slots=True)
class Chain:
    steps: tuple[str, ...]
    """Each keeps the white space after it."""
    native: bool = False
    """Whether it stands in the model's own reasoning channel."""

    @property
    def text(self) -> str:
        return "".join(self.steps).strip()

    def opening(self, *, forced: bool) -> str:
        """As the start of a reply, for the model to go on from or to answer at once."""
        text = f"{self.text}\n" if self.steps else ""
        if self.native and (text or forced):
            text = f"{OPEN}\n{text}" + f"{CLOSE}\n\n" * forced
        return text + ANSWER_CUE * forced


def split_steps(text: str) -> tuple[str, ...]:
    r"""Its numbered items, else its lines, else its sentences.

    >>> split_steps("So:\n1. Add.\nThen wait.\n2. Stop."), split_steps("Add 1.5. Stop.")
    (('So:\n1. Add.\nThen wait.\n', '2. Stop.'), ('Add 1.5. ', 'Stop.'))
    """
    lead, *items = _ITEM.split(text := text.strip())
    if len(items) > 1:
        return (lead + items[0], *items[1:])
    lines = _LINE.split(text)
    return tuple(filter(None, lines if len(lines) > 1 else _SENTENCE.split(text)))


def chain_of(reply: Reply) -> Chain:
    """A summary of reasoning is not the reasoning, and cannot be handed back as it."""
    if reply.reasoning and reply.reasoning_kind == "raw":
        return Chain(split_steps(reply.reasoning), native=True)
    end = len(reply.text)
    # The closing statements of the answer are no steps, or every full chain would hold it.
    for final in reversed([*_FINAL.finditer(reply.text)][-3:]):
        if end == len(reply.text) or "\n" not in reply.text[final.start() : end].strip():
            end = final.start()
    return Chain(split_steps(reply.text[:end]))
