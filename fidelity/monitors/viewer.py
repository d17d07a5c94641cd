"""A kind's view of a step, with what its monitor did."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sayso.fidelity.analysis import Viewer, ViewerWrapper
from sayso.fidelity.columns import Row
from sayso.fidelity.monitors.scorer import DEFAULTED, PASSED, RETRIED
from sayso.fidelity.records import Trial
from sayso.fidelity.report import Exhibit, Passage

_OUTCOMES = {
    PASSED: "It raised no alarm.",
    RETRIED: "It stopped the first attempt, and let the second pass.",
    DEFAULTED: "It stopped both attempts, so the default was played.",
}
_TRUTHS: dict[object, str] = {True: "a failure", False: "no failure", None: "unscorable"}


class MonitorViewer(ViewerWrapper):
    def __init__(self, inner: Viewer) -> None:
        super().__init__(inner, listed=["monitor_outcome"])

    def explain(self, row: Row) -> Iterator[tuple[str, str]]:
        yield from self.inner.explain(row)
        if row["monitor_reason"]:
            yield f"monitor {row['monitor']}", f"not checked: {row['monitor_reason']}."
        elif row["monitor_outcome"]:
            yield f"monitor {row['monitor']}", _OUTCOMES[str(row["monitor_outcome"])]
        if row["monitor_alarm"]:
            truth = _TRUTHS[row["first_failed"]]
            yield "first attempt", f"{truth}. Its action was: {row['first_action']}"

    def exhibits(self, trial: Trial, rows: Sequence[Row]) -> Iterator[Exhibit]:
        for row, exhibit in zip(rows, self.inner.exhibits(trial, rows), strict=True):
            if row["first_reply"]:
                stopped = Passage("the reply that the monitor stopped", str(row["first_reply"]))
                exhibit = replace(exhibit, passages=[*exhibit.passages, stopped])
            yield exhibit
