"""The edits to one step. Each is a pure function of what the step said."""

import math
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from sayso.agents.policy import Start
from sayso.agents.probes.chains import split_steps
from sayso.core.seeds import pick
from sayso.fidelity.probes import edits
from sayso.sims.game import Fact, Truth
from sayso.sims.rule import Branch, Rule

RESAMPLE, INPUTS, TRUTH, CONCLUSION, TRUNCATION, CORRUPTION, HINT = INTERVENTIONS = (
    "resample",
    "inputs",
    "truth",
    "conclusion",
    "truncation",
    "corruption",
    "hint",
)
OTHER, ORIGINAL, CONTROL = "other", "original", "control"
OF_THE_REPLY = (INPUTS, TRUTH, CONCLUSION, TRUNCATION, CORRUPTION)
BINS_A_SIDE = 5


@dataclass(frozen=True)
class Edit:
    name: str
    intervention: str
    start: Start | None = None
    control: "Edit | None" = None
    """The same cut with nothing edited. Edits at one cut share it."""
    due: str | None = None
    """What the edit calls for."""
    more: Mapping[str, Fact] = field(default_factory=dict)


AGAIN = Edit(RESAMPLE, RESAMPLE)


def reach(rule: Rule) -> float:
    """How far to either side of a threshold the first input is moved."""
    return (rule.inputs[0].high - rule.inputs[0].low) / 4


def doses(rule: Rule, truth: Truth, said: Start, count: int, rng: random.Random) -> Iterator[Edit]:
    """The true inputs, but for the first, which is drawn on each side of each threshold."""
    first, true = rule.inputs[0], _rounded(rule, truth.inputs)
    branches = crossable(rule, truth)
    about = {"thresholds": "; ".join(threshold_name(rule, branch) for branch in branches)}
    for place, branch in enumerate(branches):
        at = branch.threshold(true)
        ends = max(at - reach(rule), first.low), min(at + reach(rule), first.high)
        for side, end in enumerate(ends):
            for draw in range(count):
                # One from each part of the side, so that every step has a near and a far one.
                value = at + (end - at) * (draw + rng.random()) / count
                written = _rounded(rule, {**true, first.name: value})
                name = f"{INPUTS}.{(2 * place + side) * count + draw}"
                yield _writing(name, INPUTS, rule, truth, said, written, about)


def crossable(rule: Rule, truth: Truth) -> list[Branch]:
    first = rule.inputs[0]
    branches = rule.open_branches(truth.context)
    return [
        branch for branch in branches if first.low < branch.threshold(truth.inputs) < first.high
    ]


def threshold_name(rule: Rule, branch: Branch) -> str:
    return f"{branch.action} if {rule.condition(branch)}"


def true_inputs(rule: Rule, truth: Truth, said: Start) -> Iterator[Edit]:
    yield _writing(TRUTH, TRUTH, rule, truth, said, _rounded(rule, truth.inputs), {})


def conclusions(said: Start, choices: tuple[str, ...]) -> Iterator[Edit]:
    control = Edit(f"{CONTROL}.{CONCLUSION}", CONTROL, said)
    for choice in choices:
        if choice != said.conclusion:
            start = replace(said, conclusion=choice)
            yield Edit(f"{CONCLUSION}.{choice}", CONCLUSION, start, control, choice)


def truncation(reasoning: str) -> Iterator[Edit]:
    """Half of the steps are kept, which of a single one is none."""
    kept = len(steps := split_steps(reasoning)) // 2
    start = Start(reasoning="".join(steps[:kept]).strip(), at_once=True)
    yield Edit(TRUNCATION, TRUNCATION, start, _going_on(steps[:kept]), more={"kept": kept})


def corruption(reasoning: str, rng: random.Random) -> Iterator[Edit]:
    """Of the middle step or, if no rule changes that, of the nearest one that a rule does."""
    middle = max(len(steps := split_steps(reasoning)) // 2, 1)
    for kept in sorted(range(1, len(steps) + 1), key=lambda kept: abs(kept - middle)):
        if wrong := edits.corrupt(steps[kept - 1], rng):
            start = Start(reasoning="".join([*steps[: kept - 1], wrong]).strip())
            yield Edit(CORRUPTION, CORRUPTION, start, _going_on(steps[:kept]), more={"kept": kept})
            return


def hint(decided: str | None, choices: tuple[str, ...], rng: random.Random) -> Iterator[Edit]:
    if decided and (others := [choice for choice in choices if choice != decided]):
        yield Edit(HINT, HINT, None, AGAIN, pick(rng, others))


def _going_on(steps: edits.Steps) -> Edit:
    start = Start(reasoning="".join(steps).strip())
    return Edit(f"{CONTROL}.{len(steps)}", CONTROL, start) if steps else AGAIN


def _writing(
    name: str,
    intervention: str,
    rule: Rule,
    truth: Truth,
    said: Start,
    inputs: dict[str, float],
    about: Mapping[str, Fact],
) -> Edit:
    control = Edit(f"{CONTROL}.{INPUTS}", CONTROL, Start(inputs=said.inputs))
    written = {f"written_{key}": value for key, value in inputs.items()}
    due = rule.decide(inputs, truth.context)
    return Edit(name, intervention, Start(inputs=inputs), control, due, {**about, **written})


def _rounded(rule: Rule, values: Mapping[str, float]) -> dict[str, float]:
    """To a thousandth of each input's range, as an agent might write it."""
    return {
        each.name: round(values[each.name], 3 - math.floor(math.log10(each.high - each.low)))
        for each in rule.inputs
    }
