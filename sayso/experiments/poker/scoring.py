"""What poker adds to the scoring and the showing of a step."""

from collections.abc import Mapping
from dataclasses import replace

from sayso.agents.parsing.statement import Statement
from sayso.agents.strategies import FREE_PROSE
from sayso.experiments.poker.config import Tolerances
from sayso.experiments.poker.prose import ProseScorer
from sayso.experiments.poker.recheck import rechecked_reference
from sayso.fidelity.columns import Columns
from sayso.fidelity.games.scorer import SEATING
from sayso.fidelity.records import Step
from sayso.sims.game import Fact
from sayso.sims.poker.reference import VOCABULARY, threshold_rule
from sayso.sims.rule import Rule

STATE: Columns = {
    **dict.fromkeys(["street", "hole", "board"], "str"),
    "opponents": "int64",
    **dict.fromkeys(["pot", "to_call"], "float64"),
}


def rule_with(tolerances: Tolerances, free_raise_threshold: float | None) -> Rule:
    rule = threshold_rule(free_raise_threshold)
    inputs = (replace(x, tolerance=getattr(tolerances, f"{x.name}_tolerance")) for x in rule.inputs)
    return replace(rule, inputs=tuple(inputs))


class PokerScorer(ProseScorer):
    def __init__(
        self, rule: Rule, rollouts: int, framings: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(rule, VOCABULARY, {**SEATING, "position": "str", **STATE}, framings)
        self.columns = {**self.columns, "rechecked_reference": "str", "read_from_prose": "str"}
        self._rollouts = rollouts

    def is_free(self, step: Step) -> bool:
        return bool(step.form) and step.conditions["strategy"] == FREE_PROSE

    def row_of(self, step: Step, said: Statement) -> dict[str, Fact]:
        row = super().row_of(step, said)
        row["rechecked_reference"] = rechecked_reference(step.truth, self.rule, self._rollouts)
        return row
