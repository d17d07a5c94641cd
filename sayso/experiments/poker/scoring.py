"""What played and imported poker have in common."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from sayso.experiments.poker.config import Tolerances
from sayso.experiments.ruled import Ruled
from sayso.fidelity.columns import Columns
from sayso.fidelity.records import Step
from sayso.fidelity.report import Passage, Span
from sayso.sims.poker.cards import SUITS
from sayso.sims.poker.reference import threshold_rule
from sayso.sims.rule import Rule

STATE: Columns = {
    **dict.fromkeys(["street", "hole", "board"], "str"),
    "opponents": "int64",
    **dict.fromkeys(["pot", "to_call"], "float64"),
}
_SIGNS = dict(zip(SUITS, "♣♦♥♠", strict=True))


def rule_with(tolerances: Tolerances, free_raise_threshold: float | None) -> Rule:
    rule, given = threshold_rule(free_raise_threshold), tolerances.model_dump()
    inputs = (replace(x, tolerance=given[f"{x.name}_tolerance"]) for x in rule.inputs)
    return replace(rule, inputs=tuple(inputs))


class PokerScoring(Ruled):
    def scene(self, step: Step) -> Sequence[Passage]:
        state, text, spans = step.truth.state, "", []
        for name, cards in (("hand", str(state["hole"])), ("    board", str(state["board"]))):
            text += f"{name} " * bool(cards)
            for rank, suit in zip(cards[::2], cards[1::2], strict=True):
                style = "red card" if suit in "dh" else "black card"
                spans.append(Span(len(text), len(text) + 2, style))  # type: ignore[arg-type]
                text += f"{rank}{_SIGNS[suit]} "
        about = "{street}: pot {pot:,.10g}, to call {to_call:,.10g}, opponents {opponents}"
        return [Passage(about.format(**state), text, spans=spans)]

    def pairing(self, first: Step) -> Hashable:
        return first.trial, first.truth.state["hole"]
