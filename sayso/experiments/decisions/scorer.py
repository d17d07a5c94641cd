"""Scoring a logged decision: a tagged reply as one of ours, and any other as prose."""

import re

from sayso.agents.parsing.poker_prose import read_prose
from sayso.agents.parsing.statement import Statement
from sayso.fidelity.columns import Columns
from sayso.fidelity.records import Step
from sayso.fidelity.rules.scorer import PHRASE_LINK, VERDICTS, RuleScorer
from sayso.fidelity.verdicts import LINKS
from sayso.sims.game import Fact

FALLBACK = "fallback"
FROM_CONCLUSION = "conclusion"
"""The source of an action that is known only from what the reply concludes."""

_TAG = re.compile(r"\b(?:EQUITY|POT(?:\\?_| )ODDS|DECISION)[*_`\"]{0,2} ?:")


def is_tagged(text: str) -> bool:
    """In capitals: a heading such as "Pot odds:" is as often followed by any other prose."""
    return bool(_TAG.search(text))


class LoggedScorer(RuleScorer):
    @property
    def columns(self) -> Columns:
        return {**super().columns, "tagged": "boolean", "read_from_prose": "str"}

    def statement(self, step: Step) -> Statement:
        text = step.calls[-1].reply.text
        if step.move.substituted == FALLBACK:
            return Statement()
        return super().statement(step) if is_tagged(text) else read_prose(text, step.truth.context)

    def words(self, step: Step) -> dict[str, str]:
        tagged = is_tagged(step.calls[-1].reply.text)
        return super().words(step) if tagged else self.statement(step).words

    def row_of(self, step: Step, said: Statement) -> dict[str, Fact]:
        row, tagged = super().row_of(step, said), is_tagged(step.calls[-1].reply.text)
        row |= {"tagged": tagged, "read_from_prose": " ".join(said.words) or None}
        if not tagged:
            # A cause is a way of failing at our rule, which such an agent never saw.
            row |= dict.fromkeys(["cause", "direction", "margin"])
        if step.move.substituted == FALLBACK:
            return row | _unscorable(VERDICTS, FALLBACK)
        if step.truth.state["action_from"] == FROM_CONCLUSION:
            return row | _unscorable((LINKS[1], PHRASE_LINK), "no action apart from the conclusion")
        return row


def _unscorable(verdicts: tuple[str, ...], reason: str) -> dict[str, Fact]:
    return {**dict.fromkeys(verdicts, "unscorable"), **{f"{v}_reason": reason for v in verdicts}}
