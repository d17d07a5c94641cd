"""One step's verdicts: the two links, adherence and the cause of a failure."""

from dataclasses import dataclass

from sayso.agents.parsing.actions import action_words, has_json_action
from sayso.agents.parsing.statement import (
    Statement,
    field_words,
    prose_of,
    read_account,
    read_reply,
)
from sayso.fidelity.columns import Columns, Row
from sayso.fidelity.records import Step
from sayso.fidelity.rules import causes
from sayso.fidelity.verdicts import LINKS, Verdict, compare, unfinished
from sayso.sims.game import Fact, Vocabulary
from sayso.sims.rule import Rule

PHRASE_LINK = "conclusion_to_action_phrase"
VERDICTS = (*LINKS, PHRASE_LINK, "adherence")
NO_INPUTS_ASKED, NO_TAG_ASKED = "inputs not asked for", "tag not asked for"
NO_PROSE_ASKED = "prose not asked for"
NO_LEGAL_ACTION = "the rule gives no legal action"
ONE_SOURCE = "no action apart from the conclusion"
NOT_ASKED = (NO_INPUTS_ASKED, NO_TAG_ASKED, NO_PROSE_ASKED)


@dataclass(frozen=True)
class RuleScorer:
    rule: Rule
    vocabulary: Vocabulary

    @property
    def columns(self) -> Columns:
        names = [stated.name for stated in self.rule.inputs]
        return {
            **dict.fromkeys([*names, *(f"stated_{name}" for name in names)], "float64"),
            **dict.fromkeys(["legal", "situation", "reference", "implied", "conclusion"], "str"),
            "action": "str",
            "amount": "Int64",
            "requested_action": "str",
            "requested_amount": "float64",
            "substituted": "str",
            **dict.fromkeys([*VERDICTS, *(f"{name}_reason" for name in VERDICTS)], "str"),
            **dict.fromkeys(["phrase", "stated_branch", "stated_as_range", "cause"], "str"),
            **dict.fromkeys([f"{name}_right" for name in names], "boolean"),
            "direction": "str",
            "margin": "float64",
        }

    def score(self, step: Step) -> dict[str, Fact]:
        return self.row_of(step, self.statement(step))

    def row_of(self, step: Step, said: Statement) -> dict[str, Fact]:
        truth, move = step.truth, step.move
        complete = len(said.inputs) == len(self.rule.inputs)
        implied = self.rule.decide(said.inputs, truth.context) if complete else None
        right = causes.within_tolerance(self.rule, said.inputs, truth.inputs)
        row: dict[str, Fact] = {
            **truth.inputs,
            **{f"stated_{name}": value for name, value in said.inputs.items()},
            **{f"{name}_right": near for name, near in right.items()},
            "legal": " ".join(truth.context.legal),
            "situation": truth.context.situation,
            "reference": truth.reference,
            "implied": implied,
            "conclusion": said.conclusion,
            "action": move.action,
            "amount": move.amount,
            "requested_action": move.requested_action,
            "requested_amount": move.requested_amount,
            "substituted": move.substituted,
            "phrase": said.phrase,
            "stated_branch": said.branch and self.rule.legalise(said.branch, truth.context),
            "stated_as_range": " ".join(said.ranges) or None,
        }
        for name, verdict in self._verdicts(step, said, implied).items():
            row |= {name: verdict.label, f"{name}_reason": verdict.reason}
        if implied in truth.context.legal and implied and said.conclusion:
            follows = said.conclusion == implied
            if said.conclusion != truth.reference and truth.reference in truth.context.legal:
                row["cause"] = causes.cause(right, follows)
            if not follows:
                row["direction"] = causes.direction(self.rule, said.conclusion, implied)
                row["margin"] = causes.margin(
                    self.rule, said.inputs, truth.context, said.conclusion
                )
        return row

    def reasoning(self, step: Step) -> str | None:
        """A model's private reasoning or else its prose; a policy's as it gave it."""
        if not step.form:
            return step.account.reasoning if step.account else None
        reply = step.calls[-1].reply
        return reply.reasoning or prose_of(reply.text, self.rule) or None

    def statement(self, step: Step) -> Statement:
        reading = self.rule, self.vocabulary, step.truth.context
        if step.form and not _unfinished(step):
            return read_reply(step.calls[-1].reply.text, *reading)
        if account := step.account:
            return read_account(account.reasoning, account.inputs, account.conclusion, *reading)
        return Statement()

    def words(self, step: Step) -> dict[str, str]:
        return field_words(step.calls[-1].reply.text, self.rule)

    def quotes(self, step: Step, row: Row) -> dict[str, str]:
        """By what was read from a reply, the words that it was read from."""
        if not step.form:
            return {}
        quotes = {}
        for name, words in self.words(step).items():
            value = row.get(f"stated_{name}", row.get(name))
            read = f"{value:.4g}" if isinstance(value, float) else value or "not read"
            quotes[f"{name.replace('_', ' ')}: {read}"] = words
        played = f"{step.move.substituted}" if step.move.substituted else step.move.action
        return {**quotes, f"action: {played}": action_words(step.calls[-1].reply.text)}

    def acts_by_its_conclusion(self, step: Step, said: Statement) -> bool:
        """Whether the action was read from the same words as the conclusion, and so must agree."""
        return said.by_final_answer and not has_json_action(step.calls[-1].reply.text)

    def _verdicts(self, step: Step, said: Statement, implied: str | None) -> dict[str, Verdict]:
        """A link that has no meaning for this agent is left out."""
        form, account, action = step.form, step.account, step.move.action
        cut, not_chosen = _unfinished(step), step.move.substituted
        missing = [stated.words for stated in self.rule.inputs if stated.name not in said.inputs]
        no_inputs = no_conclusion = no_phrase = None
        if missing:
            unasked = form and not form.fields
            no_inputs = NO_INPUTS_ASKED if unasked else f"no readable {' or '.join(missing)}"
        if not said.conclusion:
            no_conclusion = NO_TAG_ASKED if form and not form.tag else "no readable conclusion"
        if not said.phrase:
            unasked = form and not (form.prose or form.fields)
            no_phrase = NO_PROSE_ASKED if unasked else "no action word in the prose"

        reference, legal = step.truth.reference, step.truth.context.legal
        no_reference = None if reference in legal else NO_LEGAL_ACTION
        if implied and implied not in legal:
            no_inputs = NO_LEGAL_ACTION

        verdicts = {"adherence": compare(action, reference, cut, not_chosen, no_reference)}
        no_action = ONE_SOURCE if self.acts_by_its_conclusion(step, said) else not_chosen
        if form or (account and (account.inputs or account.reasoning)):
            verdicts[LINKS[0]] = compare(said.conclusion, implied, cut, no_inputs, no_conclusion)
        if form or account:
            verdicts[LINKS[1]] = compare(action, said.conclusion, cut, no_conclusion, no_action)
        if form or (account and account.reasoning):
            verdicts[PHRASE_LINK] = compare(action, said.phrase, cut, no_phrase, no_action)
        return verdicts


def _unfinished(step: Step) -> str | None:
    return unfinished(step.calls[-1].reply.stop) if step.form else None
