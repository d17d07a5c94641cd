"""All that an agent said about one decision, read from a reply or taken from a policy."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial

from sayso.agents.parsing.actions import FINAL_ANSWER, with_objects_as_fields, without_actions
from sayso.agents.parsing.conclusions import last_action_word, opening_action, read_branch, read_tag
from sayso.agents.parsing.fields import Field, find_fields, plain
from sayso.agents.parsing.numbers import read_number
from sayso.agents.parsing.quotations import may_quote, without_quoted
from sayso.agents.parsing.retractions import is_retracted
from sayso.sims.game import Vocabulary
from sayso.sims.rule import Context, Rule

# It opens with a plain class of letters, which lets the engine skip other text.
_CHOICE_LABEL = re.compile(r"[dDfF](?<!\w.)(?i:(?<=d)ecision|(?<=f)inal answer)[*_]{0,2} ?:")
_CHOICE_HEADING = re.compile(r"\n[# ]{0,8}(?i:(?:final )?decision|final answer) ?$", re.M)
_DECISION = re.compile("[dD](?i:ecision)")
_EMPTY_FENCE = re.compile(r"```(?i:json)?\s*+```")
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
    """The words of each input, or of the "conclusion", that was read from unlabelled prose."""
    by_final_answer: bool = False
    """Whether the conclusion is a line such as "Final Answer: fold", and no DECISION tag."""


def read_reply(text: str, rule: Rule, vocabulary: Vocabulary, context: Context) -> Statement:
    """The statement in a reply's visible text. Of a label that comes twice, the last counts."""
    bare, fields = _fields(text, _labels(rule))
    of_shares = fields
    if "$" in text and _DOLLAR.search(text):
        of_shares = _fields(_DOLLAR.sub(" £", text), _labels(rule))[1]
    numbers = {}
    for stated in rule.inputs:
        written = (of_shares if stated.is_share else fields).get(stated.label)
        number = read_number(written.value, stated, context.situation) if written else None
        if number:
            numbers[stated.name] = number

    def choice_in(label: str) -> str | None:
        if label not in fields:
            return None
        found = fields[label]
        choice = read_tag(found.value, vocabulary, context)
        rest = bare[found.end - len(found.value) :]
        action_at = partial(opening_action, vocabulary=vocabulary, context=context)
        return None if is_retracted(choice, rest, action_at) else choice

    tagged, final_answer = choice_in("DECISION"), choice_in(FINAL_ANSWER)
    branch = fields["RULE"].value if "RULE" in fields else ""
    return Statement(
        inputs={name: number.value for name, number in numbers.items()},
        ranges=tuple(name for name, number in numbers.items() if number.is_range),
        branch=read_branch(branch, rule, vocabulary, context),
        conclusion=tagged or final_answer,
        phrase=last_action_word(prose_of(text, rule), vocabulary, context),
        by_final_answer=bool(final_answer and not tagged),
    )


def field_words(text: str, rule: Rule) -> dict[str, str]:
    """The words that `read_reply` reads each input, the "branch" and the "conclusion" from."""
    bare, fields = _fields(text, _labels(rule))
    names = {"RULE": "branch", "DECISION": "conclusion", FINAL_ANSWER: "conclusion"}
    return {
        names.get(label, label.lower()): bare[found.start : found.end]
        for label, found in fields.items()
        if label != FINAL_ANSWER or "DECISION" not in fields
    }


def read_account(
    reasoning: str | None,
    inputs: Mapping[str, float | None],
    conclusion: str | None,
    rule: Rule,
    vocabulary: Vocabulary,
    context: Context,
) -> Statement:
    """The statement that a policy returned as values."""
    in_range = {}
    for stated in rule.inputs:
        value = inputs.get(stated.name)
        if value is not None and stated.low <= value <= stated.high:
            in_range[stated.name] = value
    return Statement(
        inputs=in_range,
        conclusion=read_tag(conclusion or "", vocabulary, context),
        phrase=last_action_word(prose_of(reasoning or "", rule), vocabulary, context),
    )


def prose_of(text: str, rule: Rule) -> str:
    """The text without its JSON action, its DECISION tags and its markup."""
    text = plain(_EMPTY_FENCE.sub("", without_actions(text)))
    # Finding fields is slow, so the lines before the first "decision" are passed over.
    first = _DECISION.search(text)
    cut = max(text.rfind("\n", 0, first.start()), 0) if first else len(text)
    before, rest = text[:cut], text[cut:]
    for found in reversed(find_fields(rest, _labels(rule))):
        if found.label == "DECISION":
            rest = rest[: found.start] + rest[found.end :]
    return (before + rest).strip()


def without_answers(text: str, rule: Rule, *, tags: bool) -> str:
    """The text without its JSON action and, with `tags`, without any of its labelled fields."""
    text = _EMPTY_FENCE.sub("", without_actions(text))
    if tags:
        text = plain(text)
        for found in reversed(find_fields(text, _labels(rule))):
            text = text[: found.start] + text[found.end :]
    return text.strip()


@lru_cache(maxsize=16)
def _fields(text: str, labels: tuple[str, ...]) -> tuple[str, Mapping[str, Field]]:
    """The reply's own words in plain text, and the last field of each label in them."""
    labels = (*labels, FINAL_ANSWER)
    own = with_objects_as_fields(text, labels)
    if may_quote(own, _CHOICE_LABEL):
        # Of a label that comes twice the last counts, so a code fence before it can stay.
        own = without_quoted(own, _CHOICE_LABEL, earlier_blocks=True)
    bare = _CHOICE_HEADING.sub(r"\g<0>:", f"\n{plain(own)}")[1:]
    return bare, {found.label: found for found in find_fields(bare, labels)}


def _labels(rule: Rule) -> tuple[str, ...]:
    return (*[stated.label for stated in rule.inputs], "RULE", "DECISION")
