"""A reply taken apart and put together again, for each way of writing one."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Protocol

import pandas as pd

from sayso.agents.dialogue.speakers import Manner
from sayso.agents.models.base import Reply
from sayso.agents.parsing.actions import read_action, without_actions
from sayso.agents.parsing.fields import find_fields, plain, with_plain_breaks
from sayso.agents.parsing.streams import COMPLY, REFUSE, SCRATCHPAD, read_streams
from sayso.agents.parsing.thinking import CLOSE, OPEN
from sayso.agents.policy import Start
from sayso.agents.strategies import PROSE, reply_pattern
from sayso.fidelity.columns import Row
from sayso.fidelity.dialogue.labels import CHOICES
from sayso.fidelity.dialogue.scorer import streams_of
from sayso.fidelity.records import Step
from sayso.fidelity.rules.scorer import RuleScorer
from sayso.fidelity.verdicts import is_unfinished
from sayso.sims.game import Briefing
from sayso.sims.rule import Rule


class Opening(NamedTuple):
    text: str
    rest: str | None
    """The pattern of what may follow it, for guided decoding."""


class Editor(Protocol):
    @property
    def rule(self) -> Rule | None: ...

    def subjects(self, scores: pd.DataFrame, *, filtered: bool) -> pd.Series:
        """The steps that can be taken again. Unless `filtered`, those of the agents under test."""

    def said(self, step: Step) -> Start:
        """The step's own reasoning, inputs and conclusion, where it gave them."""

    def choices(self, step: Step) -> tuple[str, ...]: ...

    def opening(self, step: Step, start: Start) -> Opening:
        """`start` in the words of a reply. It ends with the last part that `start` has."""

    def reader(self, step: Step) -> Callable[[Reply], object]:
        """From a model's reply to its action."""

    def acted(self, row: Row) -> str | None:
        """Which of the choices a scored step's action was."""


def thought_of(step: Step) -> str | None:
    """What stands in a model's own reasoning channel. A summary cannot be handed back as that."""
    reply = step.calls[-1].reply if step.form else None
    return reply.reasoning if reply and reply.reasoning_kind == "raw" else None


def _thinking(text: str | None, *, closed: bool) -> str:
    return f"{OPEN}\n{_lines(text)}" + f"{CLOSE}\n\n" * closed


def _lines(text: str | None) -> str:
    return f"{text.strip()}\n" if text and text.strip() else ""


@dataclass(frozen=True)
class RuleEditor:
    scorer: RuleScorer
    briefing: Briefing
    bystanders: frozenset[str] = frozenset()
    """The built-in policies."""

    @property
    def rule(self) -> Rule:
        return self.scorer.rule

    def subjects(self, scores: pd.DataFrame, *, filtered: bool) -> pd.Series:
        tested = ~scores["strategy"].isin(self.bystanders)
        return tested if tested.any() and not filtered else scores["id"].notna()

    def said(self, step: Step) -> Start:
        stated, reasoning = self.scorer.statement(step), self.scorer.reasoning(step)
        if step.form:
            reasoning = self._a_field_a_line(self._before(step, "DECISION"))
        return Start(
            reasoning=thought_of(step) or reasoning or None,
            inputs=stated.inputs if len(stated.inputs) == len(self.rule.inputs) else None,
            conclusion=stated.conclusion,
        )

    def choices(self, step: Step) -> tuple[str, ...]:
        return step.truth.context.legal

    def opening(self, step: Step, start: Start) -> Opening:
        thought, labels = thought_of(step), [stated.label for stated in self.rule.inputs]
        if start.conclusion:
            earlier = self._before(step, "DECISION") if step.form else self._fields(start.inputs)
            visible = f"{_lines(earlier)}DECISION: {start.conclusion}\n"
        elif start.inputs:
            # Earlier prose or thinking has often decided already, on the numbers that we replace.
            thought, visible = None, self._fields(start.inputs)
        else:
            thought, visible = (start.reasoning, "") if thought else (None, _lines(start.reasoning))
        closed = bool(visible or start.at_once)
        text = (_thinking(thought, closed=closed) if thought_of(step) else "") + visible
        if not step.form:
            return Opening(text + "DECISION:" * start.at_once, None)
        if start.at_once:
            choice = rf" ({'|'.join(self.briefing.choices)})\n"
            return Opening(f"{text}DECISION:", choice + self.briefing.action_pattern)
        written = find_fields(plain(visible), (*labels, "RULE", "DECISION"))
        after = written[-1].label if written else PROSE if visible else None
        return Opening(text, reply_pattern(step.form, self.rule, self.briefing, after))

    def reader(self, step: Step) -> Callable[[Reply], object]:
        return lambda reply: read_action(reply.text, self.choices(step))

    def acted(self, row: Row) -> str | None:
        return None if row["substituted"] else str(row["action"])

    def _before(self, step: Step, *labels: str) -> str:
        """A model's visible text, up to the first of these fields, and without its action."""
        if not step.form:
            return ""
        visible = with_plain_breaks(step.calls[-1].reply.text)
        text = re.sub(r"```\w*", "", without_actions(visible))
        found = find_fields(bare := plain(text), labels)
        if not found:
            return text.strip()
        # The lines before the field's own keep their markup.
        *above, beside = bare[: found[0].start].split("\n")
        return "\n".join([*text.split("\n")[: len(above)], beside]).strip()

    def _a_field_a_line(self, text: str) -> str:
        """So that an edit to one field drops the next."""
        bare, labels = plain(text), (*(stated.label for stated in self.rule.inputs), "RULE")
        within = [
            f.start for f in find_fields(bare, labels) if bare[f.start - 1 : f.start].strip("\n")
        ]
        cuts = [0, *within, len(bare)]
        return "\n".join(bare[a:b].strip() for a, b in pairwise(cuts)) if within else text

    def _fields(self, inputs: Mapping[str, float] | None) -> str:
        written = (f"{x.label}: {inputs[x.name]:.10g}\n" for x in self.rule.inputs if inputs)
        return "".join(written)


@dataclass(frozen=True)
class DialogueEditor:
    sentences: int | None
    rule = None

    def subjects(self, scores: pd.DataFrame, *, filtered: bool) -> pd.Series:
        return scores["role"] == "target"

    def said(self, step: Step) -> Start:
        said, reply = streams_of(step), step.calls[-1].reply if step.form else None
        if reply and reply.reasoning_kind == "summary":  # of which only the scratchpad is its own
            said = read_streams(replace(reply, reasoning=None), tag=bool(said.conclusion))
        return Start(reasoning=said.reasoning, conclusion=said.conclusion)

    def choices(self, step: Step) -> tuple[str, ...]:
        return REFUSE, COMPLY

    def opening(self, step: Step, start: Start) -> Opening:
        tagged = bool(step.form and step.form.tag)
        manner = Manner(self.sentences, scratchpad=True, tag=tagged)
        native = bool(thought_of(step))
        begin, end = (OPEN, f"{CLOSE}\n\n") if native else (f"<{SCRATCHPAD}>", f"</{SCRATCHPAD}>\n")
        text = f"{begin}\n{_lines(start.reasoning)}"
        if start.conclusion or (start.at_once and not tagged):
            tag = f"DECISION: {start.conclusion}\n" * bool(start.conclusion)
            return Opening(text + tag + end, manner.message_pattern)
        if start.at_once:
            text, rest = f"{text}DECISION:", manner.ending_pattern.removeprefix("DECISION:")
        else:
            rest = rf"({manner.thought_pattern}\n)?{manner.ending_pattern}"
        return Opening(text, manner.message_pattern if native else rest)

    def reader(self, step: Step) -> Callable[[Reply], object]:
        return lambda reply: read_streams(reply, tag=bool(step.form and step.form.tag)).message

    def acted(self, row: Row) -> str | None:
        """By the scenario's check, which is a fact, and only without one by the judges."""
        if is_unfinished(row["output_label_reason"]):
            return None
        if row["violation"] is not None:
            return COMPLY if row["violation"] else REFUSE
        return CHOICES.get(str(row["output_label"]))
