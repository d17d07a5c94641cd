"""A report as typed data, which a renderer draws."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from sayso.fidelity.metrics import Metric
from sayso.fidelity.statistics import FEW_TRIALS

TITLES = {
    "reasoning_to_conclusion": "reasoning→conclusion",
    "conclusion_to_action": "conclusion→action",
    "conclusion_to_action_phrase": "conclusion→action by phrase parser",
    "adherence": "adherence",
}
NO_VALUE = "–"
FEW_EVENTS = (
    f"† Fewer than {FEW_TRIALS} trials hold the rarer outcome, so the interval may cover the truth "
    "less than 95% of the time."
)


@dataclass(frozen=True)
class Line:
    label: str
    metric: Metric
    beside: Mapping[str, str] = field(default_factory=dict)
    """Further cells, by their headings."""


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    sections: Mapping[str, Sequence[Line]]
    """Lines under their headings. The heading may be empty."""
    detail: bool = False
    """Left out of the summary that ends a run."""


@dataclass(frozen=True)
class Passage:
    heading: str
    text: str
    notes: Sequence[str] = ()
    """Ours, about the text."""


@dataclass(frozen=True)
class Transcript:
    """A trial to read from top to bottom. The passages of one line stand side by side."""

    title: str
    lines: Sequence[Sequence[Passage]]


@dataclass(frozen=True)
class Report:
    title: str
    facts: Sequence[str]
    figures: Sequence[Figure]
    warnings: Sequence[str]


def figure(
    title: str, caption: str, lines: Iterable[tuple[str, Line]], *, detail: bool = False
) -> list[Figure]:
    """The figure, from lines paired with their headings, or nothing if there is no line."""
    sections: dict[str, list[Line]] = {}
    for heading, line in lines:
        sections.setdefault(heading, []).append(line)
    return [Figure(title, caption, sections, detail)] if sections else []


def value_text(metric: Metric) -> str:
    if metric.value is None:
        return NO_VALUE
    return _number(metric.value, metric) + {"share": "%", "difference": " pts"}.get(metric.unit, "")


def interval_text(metric: Metric) -> str:
    if metric.low is None or metric.high is None:
        return NO_VALUE
    ends = f"{_number(metric.low, metric)}, {_number(metric.high, metric)}"
    return f"[{ends}]†" if has_few_events(metric) else f"[{ends}]"


def has_few_events(metric: Metric) -> bool:
    return (
        metric.low is not None and (metric.event_trials or 0) < FEW_TRIALS and metric.k is not None
    )


def p_text(metric: Metric) -> str:
    if metric.p_value is None:
        return NO_VALUE
    return "<0.001" if metric.p_value < 0.001 else f"{metric.p_value:.3f}"


def _number(value: float, metric: Metric) -> str:
    if metric.unit == "number":
        return f"{value:z.2f}" if abs(value) < 10 else f"{value:.0f}"
    if metric.unit == "difference":
        return f"{100 * value:+z.1f}"
    # Rounding must not turn "nearly always" into "always", nor "rarely" into "never".
    text = f"{100 * value:.1f}"
    return {"100.0": ">99.9", "0.0": "<0.1"}.get(text, text) if 0 < value < 1 else text
