"""A scoring's metrics, as a report looks them up."""

from collections.abc import Iterable
from typing import Any

from sayso.fidelity.metrics import Metric

FEW_STEPS = 30
HARDLY_VARIES = 0.9
MANY_LEFT_OUT = 0.1


class Findings:
    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._named: dict[str, list[Metric]] = {}
        for metric in metrics:
            self._named.setdefault(metric.metric, []).append(metric)

    def named(self, name: str, **group: Any) -> list[Metric]:
        """Those of this name that have these values in their group."""
        return [m for m in self._named.get(name, []) if group.items() <= m.group.items()]

    def every(self) -> list[Metric]:
        return [metric for metrics in self._named.values() for metric in metrics]

    def twin(self, metric: Metric, name: str) -> Metric:
        """The one of another name that describes the same rows."""
        (found,) = self.named(name, **metric.group)
        return found


def is_thinned(metric: Metric) -> bool:
    return (metric.left_out or 0) > MANY_LEFT_OUT * (metric.n + (metric.left_out or 0))
