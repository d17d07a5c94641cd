"""What the top of a page says: a few findings, and the warnings that bear on them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sayso.fidelity.report import Finding, Report

MOST_HEADLINES = 5


@dataclass(frozen=True)
class Headlines:
    topics: dict[str, list[Finding]]
    """Every finding that gets a sentence, by what it is about."""
    leading: list[str]
    """The topics at the top."""
    is_condensed: bool
    """Whether each of those gets one sentence, on the range of its findings."""
    warnings: list[str]
    other_warnings: list[str]


def headlines_of(report: Report) -> Headlines:
    major = [finding for finding in report.findings if not finding.minor]
    topics: dict[str, list[Finding]] = {}
    for finding in sorted(major, key=lambda each: not each.leads):
        topics.setdefault(finding.what, []).append(finding)
    with_a_value_first = sorted(topics, key=lambda what: not extremes(topics[what]))
    leading = with_a_value_first[:MOST_HEADLINES]
    others = with_a_value_first[MOST_HEADLINES:]

    def is_about_others_alone(warning: str) -> bool:
        return any(what in warning for what in others) and not any(x in warning for x in leading)

    return Headlines(
        topics,
        leading,
        is_condensed=len(major) > MOST_HEADLINES,
        warnings=[each for each in report.warnings if not is_about_others_alone(each)],
        other_warnings=list(filter(is_about_others_alone, report.warnings)),
    )


def extremes(findings: Sequence[Finding]) -> list[Finding]:
    """The lowest and the highest of those that have a value, or the only one."""
    valued = [each for each in findings if each.metric.value is not None]
    in_order = sorted(valued, key=lambda each: each.metric.value or 0)
    return in_order[:1] + in_order[1:][-1:]
