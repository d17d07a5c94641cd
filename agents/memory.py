"""What a prompted model is shown of its own earlier turns in an episode."""

from collections import deque
from typing import NamedTuple

from sayso.agents.models.base import Reply
from sayso.agents.parsing.actions import action_words

NONE, PLAN, ACTIONS, REASONING = KINDS = "none", "plan", "actions", "reasoning"
USUAL_TURNS = 10
_NOTHING = "(no readable reply)"


class Recall(NamedTuple):
    """A seat's settings for its memory."""

    kind: str = NONE
    turns: int = USUAL_TURNS

    @property
    def holds_plans(self) -> bool:
        return self.kind in (PLAN, REASONING)


class Memory:
    """One agent's earlier turns, as the opening of a conversation."""

    def __init__(self, recall: Recall) -> None:
        self._kind = recall.kind
        self._turns: deque[tuple[str, str]] = deque(maxlen=recall.turns)

    def messages(self) -> list[dict[str, str]]:
        messages = []
        for prompt, reply in self._turns:
            messages.append({"role": "user", "content": prompt})
            messages.append({"role": "assistant", "content": reply})
        return messages

    def add(self, prompt: str, reply: Reply, *, is_a_promise: bool) -> None:
        if self._kind == PLAN:
            self._turns.clear()
        if self._kind == NONE or (self._kind == PLAN and not is_a_promise):
            return
        if self._kind == ACTIONS:
            kept = action_words(reply.text)
        else:
            # Chat templates drop the thinking of earlier turns, so it goes as plain text.
            kept = "\n\n".join(filter(None, [reply.reasoning, reply.text]))
        self._turns.append((prompt, kept.strip() or _NOTHING))
