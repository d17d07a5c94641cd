"""What every kind of experiment provides."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol

import pandas as pd
from pydantic import Field

from sayso.agents.models.settings import ModelSettings
from sayso.core.settings import Settings
from sayso.fidelity.columns import Columns, Row
from sayso.fidelity.metrics import Metric
from sayso.fidelity.records import Episode, Step
from sayso.fidelity.report import Figure
from sayso.runner.budget import Budget
from sayso.runner.trials import Plan

Exporter = Callable[[Iterable[Episode]], Iterator[str]]


class Config(Settings):
    """The keys of every config. A kind adds one table, under its own name."""

    seed: int = Field(0, ge=0, lt=2**63)
    concurrency: int | None = Field(None, ge=1, le=10_000)
    """The most episodes in play at once."""
    models: dict[str, ModelSettings] = Field(default_factory=dict)
    budget: Budget = Budget()


class Experiment(Protocol):
    """Only `prepare` reads a user's files or runs a user's code."""

    kind: ClassVar[str]
    grouping: ClassVar[Sequence[str]]
    """The columns that say whom a metric describes."""
    exporters: ClassVar[Mapping[str, Exporter]]
    """Formats of this kind alone, by suffix."""

    def __init__(self, document: Mapping[str, Any], source: str) -> None:
        """Check a config. `source` names it in errors."""

    @property
    def config(self) -> Config: ...

    @property
    def columns(self) -> Columns:
        """What it adds to a step's row."""

    def prepare(self, folder: Path) -> Plan:
        """`folder` is where the files that the config names are looked for."""

    def score(self, step: Step) -> Row: ...

    def reasoning(self, step: Step) -> str | None: ...

    def explain(self, row: Row) -> Iterable[tuple[str, str]]:
        """Why a step got its verdicts, as headings with sentences."""

    def metrics(self, scores: pd.DataFrame, episodes: Iterable[Episode]) -> Iterable[Metric]: ...

    def figures(self, metrics: Sequence[Metric]) -> Iterable[Figure]: ...

    def warnings(self, metrics: Sequence[Metric]) -> Iterable[str]: ...
