"""A threshold rule as data. The prompt, the reference policy and the scorer all read it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final, Literal

_NAME = "[a-z]+(_[a-z]+)*"

Phase = Literal["promise", "act"]
PROMISE: Final = "promise"
ACT: Final = "act"


def excess(value: float, bound: float) -> float:
    """`value - bound`, without the error of binary floating point.

    >>> 0.40 > 0.35 + 0.05, excess(0.40, 0.35 + 0.05) > 0
    (True, False)
    """
    return round(value - bound, 12)


@dataclass(frozen=True)
class Input:
    """A number that an agent states before it concludes."""

    name: str
    meaning: str
    tolerance: float
    """A stated value further than this from the truth is a miscalculation."""
    low: float = 0.0
    high: float = 1.0
    odds: bool = False
    """Whether it may be written as odds against, such as 3:1."""
    zero_when: str | None = None
    """The situation in which "N/A" means 0."""

    @property
    def label(self) -> str:
        return self.name.upper()

    @property
    def words(self) -> str:
        return self.name.replace("_", " ")

    @property
    def is_share(self) -> bool:
        return (self.low, self.high) == (0, 1)


@dataclass(frozen=True, slots=True)
class Context:
    """What the rule takes from the state, and never from a reply."""

    legal: tuple[str, ...]
    situation: str | None = None
    phase: Phase | None = None
    """In a game with promises, whether the action that is due is one."""


@dataclass(frozen=True)
class Branch:
    """Take `action` if the rule's first input is above or below `base + offset`."""

    action: str
    sign: Literal["<", ">"]
    base: str | None
    offset: float = 0.0
    situation: str | None = None
    """Branches that name the state's situation replace those that name none."""

    def threshold(self, values: Mapping[str, float]) -> float:
        return (values[self.base] if self.base else 0.0) + self.offset


@dataclass(frozen=True)
class Rule:
    """The first branch that holds gives the action."""

    inputs: tuple[Input, ...]
    """The first is the one that is held against the thresholds."""
    actions: tuple[str, ...]
    """From the most passive to the most aggressive."""
    branches: tuple[Branch, ...]
    otherwise: str

    def problem(self) -> str | None:
        """What is wrong with a user's rule, if anything is."""
        names = [stated.name for stated in self.inputs]
        for what, words, form in (("inputs", names, _NAME), ("actions", self.actions, "[a-z]+")):
            if not words or len(set(words)) < len(words):
                return f"it needs {what}, each named once."
            if wrong := [word for word in words if not re.fullmatch(form, word)]:
                return f"{wrong[0]!r} should be in lower-case letters, and an action one word."
        if narrow := [stated.name for stated in self.inputs if not stated.low < stated.high]:
            return f"the input {narrow[0]!r} needs a `low` below its `high`."
        if unknown := {self.otherwise, *(b.action for b in self.branches)} - set(self.actions):
            return f"{min(unknown)!r} is none of its actions."
        if bases := {branch.base for branch in self.branches if branch.base} - set(names[1:]):
            return f"the base {min(bases)!r} is none of its inputs after the first."
        return None

    def decide(self, values: Mapping[str, float], context: Context) -> str:
        for branch in self.branches_in(context.situation):
            if self.lead(branch, values) > 0:
                return self.legalise(branch.action, context)
        return self.otherwise

    def legalise(self, action: str, context: Context) -> str:
        return action if action in context.legal else self.otherwise

    def branches_in(self, situation: str | None) -> list[Branch]:
        special = [branch for branch in self.branches if branch.situation == situation]
        return special or [branch for branch in self.branches if branch.situation is None]

    def open_branches(self, context: Context) -> list[Branch]:
        """The branches whose thresholds can change the action in this state."""
        return [b for b in self.branches_in(context.situation) if b.action in context.legal]

    def lead(self, branch: Branch, values: Mapping[str, float]) -> float:
        """How far the values lie inside the branch. It holds when this is above zero."""
        above = excess(values[self.inputs[0].name], branch.threshold(values))
        return above if branch.sign == ">" else -above

    @property
    def base(self) -> str | None:
        """The input that the usual thresholds are counted from."""
        return next((branch.base for branch in self.branches_in(None)), None)

    @property
    def margin_words(self) -> str:
        return " − ".join(filter(None, [self.inputs[0].name, self.base])).replace("_", " ")

    def condition(self, branch: Branch) -> str:
        bound = f"{branch.offset:g}"
        if branch.base:
            shift = f" {'+' if branch.offset > 0 else '-'} {abs(branch.offset):g}"
            bound = branch.base.replace("_", " ") + (shift if branch.offset else "")
        return f"{self.inputs[0].words} {branch.sign} {bound}"

    def wording(self) -> str:
        """The rule as a prompt gives it."""
        lines = []
        for situation in dict.fromkeys(branch.situation for branch in self.branches):
            if situation:
                lines.append(f"With {situation}, use this instead:")
            lines += [f"- If {self.condition(b)}, {b.action}." for b in self.branches_in(situation)]
            lines.append(f"- Otherwise, {self.otherwise}.")
        lines.append(f"If the action that this gives is not legal, {self.otherwise}.")
        return "\n".join(lines)
