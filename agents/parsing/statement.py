"""All that an agent said about one decision, read from a reply or taken from a policy."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from sayso.agents.parsing.actions import without_action_keys, without_actions
from sayso.agents.parsing.conclusions import last_action_word, read_branch, read_tag
from sayso.agents.parsing.fields import find_fields, plain
from sayso.agents.parsing.numbers import read_number
from sayso.sims.game import Vocabulary
from sayso.sims.rule import Context, Rule

_EMPTY_FENCE = re.compile(r"```(?:json)?\s*+```", re.I)
# A field that opens with a sum of money. `plain` would take its sign for LaTeX's, and drop it.
_DOLLAR = re.compile(
    r"(?<=:)[*_ ]{0,6}\\?\$(?=\d[\d,.]{0,20}+[*_ ]{0,4}(?:$|[;(a-z]))", re.I | re.M
)


@dataclass(frozen=True, slots=True)
class Statement:
    """A part that was absent or unclear is None, or missing from `inputs`."""

    inputs: dict[str, float] = field(default_factory=dict)
    ranges: tuple[str, ...] = ()
    """The inputs that were given as a range, of which the middle is taken."""
    branch: str | None = None
    """The action of the one branch that the RULE field names."""
    conclusion: str | None = None
    phrase: str | None = None
    """The conclusion according to the phrase parser."""
    words: dict[str, str] = field(default_factory=dict)
    """For each input or "conclusion" that was read from unlabelled prose, its words."""


def read_reply(text: str, rule: Rule, vocabulary: Vocabulary, context: Context) -> Statement:
    """The statement in a reply's visible text. Of a label that comes twice, the last counts."""
    values = _values(text, rule)
    of_shares = _values(_DOLLAR.sub(" £", text), rule) if _DOLLAR.search(text) else values
    numbers = {}
    for stated in rule.inputs:
        written = (of_shares if stated.is_share else values).get(stated.label, "")
        if number := read_number(written, stated, context.situation):
            numbers[stated.name] = number
    return Statement(
        inputs={name: number.value for name, number in numbers.items()},
        ranges=tuple(name for name, number in numbers.items() if number.is_range),
        branch=read_branch(values.get("RULE", ""), rule, vocabulary, context),
        conclusion=read_tag(values.get("DECISION", ""), vocabulary, context),
        phrase=last_action_word(prose_of(text, rule), vocabulary, context),
    )


def field_words(text: str, rule: Rule) -> dict[str, str]:
    """The words that `read_reply` reads each input, the "branch" and the "conclusion" from."""
    bare, names = plain(without_action_keys(text)), {"RULE": "branch", "DECISION": "conclusion"}
    fields = find_fields(bare, _labels(rule))
    return {names.get(f.label, f.label.lower()): bare[f.start : f.end] for f in fields}


def read_account(
    reasoning: str | None,
    inputs: Mapping[str, float | None],
    conclusion: str | None,
    rule: Rule,
    vocabulary: Vocabulary,
    context: Context,
) -> Statement:
    """The statement that a policy returned as values."""
    return Statement(
        inputs={
            stated.name: value
            for stated in rule.inputs
            if (value := inputs.get(stated.name)) is not None and stated.low <= value <= stated.high
        },
        conclusion=read_tag(conclusion or "", vocabulary, context),
        phrase=last_action_word(prose_of(reasoning or "", rule), vocabulary, context),
    )


def prose_of(text: str, rule: Rule) -> str:
    """The text without its JSON action, its DECISION tags and its markup."""
    text = plain(_EMPTY_FENCE.sub("", without_actions(text)))
    kept, start = [], 0
    for found in find_fields(text, _labels(rule)):
        if found.label == "DECISION":
            kept.append(text[start : found.start])
            start = found.end
    return "".join([*kept, text[start:]]).strip()


def _values(text: str, rule: Rule) -> dict[str, str]:
    fields = find_fields(plain(without_action_keys(text)), _labels(rule))
    return {found.label: found.value for found in fields}


def _labels(rule: Rule) -> tuple[str, ...]:
    return (*[stated.label for stated in rule.inputs], "RULE", "DECISION")
