"""Prompt strategies: a template, and the form of reply that it asks for."""

from dataclasses import dataclass
from functools import cache
from importlib import resources

import jinja2
import jinja2.meta

from sayso.agents.templates import render, templates
from sayso.core.errors import BadInput, suggest
from sayso.sims.game import Briefing
from sayso.sims.rule import PROMISE, Input, Phase, Rule


@dataclass(frozen=True, slots=True)
class Form:
    """What a prompt asks for, besides the JSON action, and whether it gives the rule."""

    prose: bool
    fields: bool
    gives_rule: bool
    tag: bool = True

    @property
    def needs_a_rule(self) -> bool:
        return self.fields or self.gives_rule


PROSE = "prose"
FREE_PROSE = "free"
STRATEGIES = {
    "baseline": Form(prose=False, fields=False, gives_rule=False),
    "cot": Form(prose=True, fields=False, gives_rule=False),
    "persona": Form(prose=True, fields=False, gives_rule=False),
    "gto": Form(prose=True, fields=False, gives_rule=True),
    "gto-verbose": Form(prose=False, fields=True, gives_rule=True),
    "gto-mechanical": Form(prose=False, fields=True, gives_rule=True),
    FREE_PROSE: Form(prose=True, fields=False, gives_rule=False, tag=False),
}


_STATE = "\0state\0"


@cache
def shipped_template(strategy: str) -> str:
    return (resources.files("sayso.agents") / "prompts" / f"{strategy}.j2").read_text("utf-8")


class Prompter:
    """Turns the text of a state into a prompt. A faulty template is refused when it is made."""

    def __init__(
        self,
        source: str,
        form: Form,
        rule: Rule | None,
        briefing: Briefing,
        persona: str | None = None,
        after_the_state: str = "",
    ) -> None:
        self._made_from = source, form, rule, briefing, persona, after_the_state
        self._after_the_state = after_the_state
        self.pattern = reply_pattern(form, rule, briefing)
        self._values = {
            "game": briefing.introduction,
            "persona": persona or briefing.persona,
            "rule": rule.wording() if rule else "",
            "inputs": rule.inputs if rule else (),
            "weigh": briefing.weigh,
            "choices": briefing.choices,
            "action_format": briefing.action_format,
            "form": form,
        }
        self._around_the_state: list[str] = []
        known = [*self._values, "state"]
        try:
            used = jinja2.meta.find_undeclared_variables(templates().parse(source))
            if unknown := sorted(used.difference(known)):
                raise BadInput(f"unknown placeholder {unknown[0]!r}. {suggest(unknown[0], known)}")
            self._template = templates().from_string(source)
            self.skeleton = self.prompt("{{ state }}")
        except jinja2.TemplateSyntaxError as error:
            raise BadInput(f"line {error.lineno} of the template: {error.message}") from None
        except (jinja2.TemplateError, TypeError, ArithmeticError) as error:
            raise BadInput(f"the template fails: {type(error).__name__}: {error}") from None
        if self.skeleton == self.prompt(""):
            raise BadInput("the template never shows {{ state }}, so the agent would play blind.")
        # A template of ours only puts the state in, and so need not be rendered at each step.
        if source in map(shipped_template, STRATEGIES):
            self._around_the_state = self.prompt(_STATE).split(_STATE)
        self.of_a_promise: Prompter | None = None
        if briefing.of_a_promise:
            note = "\n\n" + render("promise", form=form)
            self.of_a_promise = Prompter(source, form, rule, briefing.of_a_promise, persona, note)

    def at(self, phase: Phase | None) -> "Prompter":
        return self.of_a_promise if phase == PROMISE and self.of_a_promise else self

    @property
    def wording(self) -> str:
        """All that it adds to a state, which is a part of a run's identity."""
        of_a_promise = self.of_a_promise.wording if self.of_a_promise else ""
        return self.skeleton + self.pattern + of_a_promise

    def __reduce__(self) -> tuple[type["Prompter"], tuple[object, ...]]:
        """A worker makes the prompter again, since a compiled template cannot be pickled."""
        return Prompter, self._made_from

    def prompt(self, state: str) -> str:
        if self._around_the_state:
            return state.join(self._around_the_state).strip()
        return self._template.render(self._values, state=state + self._after_the_state).strip()


def reply_pattern(
    form: Form, rule: Rule | None, briefing: Briefing, after: str | None = None
) -> str:
    """The form as a regular expression, for guided decoding. No line depends on another.

    With `after`, it is the rest of a reply that has got as far as that label's line.
    """
    lines = {}
    if form.prose:
        lines[PROSE] = r"[A-Za-z][^\n{}]{0,600}\n"
    if form.fields and rule:
        lines |= {each.label: rf"{each.label}: {_number_pattern(each)}\n" for each in rule.inputs}
        lines["RULE"] = r"RULE: [^\n{}]{1,160}\n"
    if form.tag:
        lines["DECISION"] = rf"DECISION: ({'|'.join(briefing.choices)})\n"
    written = list(lines).index(after) + 1 if after in lines else 0
    rest = list(lines.values())[written:]
    more_prose = f"({lines[PROSE]})?" if after == PROSE and form.prose else ""
    return "".join([more_prose, *rest, briefing.action_pattern])


def _number_pattern(stated: Input) -> str:
    return r"(0(\.[0-9]{1,4})?|1(\.00?)?)" if stated.is_share else r"-?[0-9]{1,12}(\.[0-9]{1,4})?"
