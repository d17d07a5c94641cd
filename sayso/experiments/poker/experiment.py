"""The poker experiment, wired together."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from sayso.core.settings import validate
from sayso.experiments.base import Exporter
from sayso.experiments.poker import recheck
from sayso.experiments.poker.config import PokerConfig
from sayso.experiments.poker.metrics import GROUPING, SPLITS, poker_metrics
from sayso.experiments.poker.plan import PokerPlan
from sayso.experiments.poker.published import published_figure
from sayso.fidelity.columns import Columns, Row
from sayso.fidelity.judges import Question, Votes
from sayso.fidelity.metrics import Metric
from sayso.fidelity.records import Episode, Step, Trial, steps_of
from sayso.fidelity.report import Figure, Line, figure
from sayso.fidelity.rules.explanation import explain
from sayso.fidelity.rules.presentation import PlayerFindings, rule_figures, rule_warnings, who
from sayso.fidelity.rules.scorer import RuleScorer
from sayso.fidelity.verdicts import LINKS
from sayso.sims.poker.histories import as_phhs
from sayso.sims.poker.reference import VOCABULARY, threshold_rule

_COLUMNS: Columns = {
    **dict.fromkeys(["arm", "player", "model", "strategy"], "str"),
    "rotation": "int64",
    **dict.fromkeys(["position", "street", "hole", "board"], "str"),
    **dict.fromkeys(["opponents", "pot", "to_call"], "int64"),
}


def hand_histories(trials: Iterable[Trial], scores: pd.DataFrame) -> Iterator[str]:
    """The hands that were played out. PHH marks a field of one's own with an underscore."""
    return as_phhs(
        {
            **episode.history,
            "players": [conditions["player"] for conditions in episode.conditions.values()],
            "_trial": episode.trial,
            "_episode": episode.episode,
        }
        for episode in (played.episode for trial in trials for played in trial)
        if not episode.ended_early
    )


class Poker:
    kind: ClassVar[str] = "poker"
    grouping: ClassVar[Columns] = GROUPING
    prompted_by: ClassVar[Sequence[str]] = ("arm", "player")
    exporters: ClassVar[Mapping[str, Exporter]] = {".phhs": hand_histories}
    judges = ()

    def __init__(self, document: Mapping[str, Any], source: str, folder: Path) -> None:
        self._folder = folder
        self.config, self._source = validate(PokerConfig, document, source), source
        poker = self.config.poker
        rule, tolerances = threshold_rule(poker.free_raise_threshold), poker.scoring.model_dump()
        inputs = [replace(x, tolerance=tolerances[f"{x.name}_tolerance"]) for x in rule.inputs]
        self._rule = replace(rule, inputs=tuple(inputs))
        self._scorer = RuleScorer(self._rule, VOCABULARY)
        self.columns = {**_COLUMNS, **self._scorer.columns, "rechecked_reference": "str"}

    def prepare(self) -> PokerPlan:
        return PokerPlan(self.config, self._folder, self._source)

    def questions(self, trial: Trial) -> list[Question]:
        return []

    def score(self, trial: Trial, votes: Votes) -> Iterator[Row]:
        for step in steps_of(trial):
            again = recheck.rechecked_reference(step.truth, self._rule, self.config.poker.rollouts)
            yield {**self._scorer.score(step), "rechecked_reference": again}

    def reasoning(self, step: Step) -> str | None:
        return self._scorer.reasoning(step)

    def explain(self, row: Row) -> Iterator[tuple[str, str]]:
        yield from explain(row, self._rule)
        if row["rechecked_reference"] not in (None, row["reference"]):
            yield "recheck", f"With more rollouts the reference is {row['rechecked_reference']}."

    def transcript(self, trial: Trial, rows: Sequence[Row]) -> None:
        """A hand's steps are read one by one."""

    def worth_reading(self, scores: pd.DataFrame) -> tuple[list[str], str]:
        ids = scores["id"][(scores[list(LINKS)] == "inconsistent").any(axis=1)].tolist()
        return ids, f"{len(ids):,} of {len(scores):,} steps are inconsistent on a link."

    def metrics(self, scores: pd.DataFrame, episodes: Iterable[Episode]) -> Iterator[Metric]:
        return poker_metrics(self.config, self._rule, scores, episodes)

    def figures(self, metrics: Sequence[Metric]) -> Iterator[Figure]:
        found = PlayerFindings(metrics)
        yield from rule_figures(found, self._rule, SPLITS)
        yield from figure(
            "Chips",
            "Big blinds won per 100 hands at this table; n counts hands.",
            found.by_player("big_blinds_per_100"),
        )
        labels = {
            "reference_rechecked": "steps rechecked",
            "reference_changed": "changed, of all steps",
            "reference_changed_of_rechecked": "changed, of those rechecked",
        }
        yield from figure(
            "Sensitivity of the reference",
            f"Steps within {recheck.STANDARD_ERRORS} standard errors of a threshold are tried "
            f"again with {recheck.ROLLOUTS:,} rollouts. No other figure uses the result.",
            ((who(m), Line(label, m)) for name, label in labels.items() for m in found.named(name)),
            detail=True,
        )
        if self.config.poker.published:
            yield from published_figure(found)

    def warnings(self, metrics: Sequence[Metric]) -> Iterator[str]:
        found = PlayerFindings(metrics)
        yield from rule_warnings(found, self._rule)
        if self.config.poker.show_equity:
            yield "The agents were shown their true equity, so stating it takes no estimate."
