"""The two stages that call models: playing trials, and then judging them."""

import asyncio
import gc
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Self

from rich.console import Console

from sayso.agents.models.backends import open_backends
from sayso.agents.models.base import Backend, ModelVersion, Request
from sayso.agents.models.settings import ModelSettings
from sayso.api.consent import require_consent
from sayso.api.spreading import HERE, Spread
from sayso.core.errors import BadInput
from sayso.core.text import printable
from sayso.experiments.base import Experiment
from sayso.experiments.scoring import Scorekeeper, seated_judges
from sayso.fidelity.records import Trial
from sayso.runner.blocking import run_to_end
from sayso.runner.judging import SeatedJudge, ask_judges
from sayso.runner.pool import ModelPool
from sayso.runner.progress import showing_progress
from sayso.runner.trials import Plan, PlayTrial, play_trials
from sayso.store.identity import other_weights, resumed
from sayso.store.reader import StoredRun
from sayso.store.schema import Header
from sayso.store.writer import RunWriter

if TYPE_CHECKING:
    from sayso.runner.cluster.fleet import Fleet
    from sayso.runner.cluster.scheduler import Scheduler


def quiet_unless(progress: bool) -> Console:
    return Console(stderr=True, quiet=not progress, markup=False, highlight=False, soft_wrap=True)


@dataclass
class Stages:
    """A model is opened only if it has a call to make, and is let go when its stage ends."""

    experiment: Experiment
    header: Header
    writer: RunWriter
    console: Console
    spread: Spread = HERE
    given: Mapping[str, Backend] | None = None
    from_a_stored_run: bool = False
    """Whether the models' settings are a stored run's, which someone else may have written."""
    origin: Header | None = None
    """That of the run whose steps are taken again. Its models must be the ones that answer."""
    _stack: ExitStack = field(default_factory=ExitStack)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def tell(self, notice: str) -> None:
        self.console.print(printable(notice), emoji=False)

    def play(self, plan: Plan, scores: Scorekeeper) -> None:
        held: dict[int, Trial] = {}

        async def keep(number: int, trial: Trial) -> None:
            held[number] = trial
            # If the server turns out to reject every prompt, this trial is played again.
            if not pool.in_doubt:
                store(list(held))
            elif not any(played.episode.ended_early for played in trial):
                store([number])
            for _ in range((each or 1) * bool(fleet or not each)):
                advance()
            if not self.experiment.judges:
                for _ in scores.adding(number, trial, {}):
                    await asyncio.sleep(0)  # calls go first

        def store(numbers: Sequence[int]) -> None:
            for number in numbers:
                self.writer.add_trial(number, held.pop(number))

        config, finished = self.experiment.config, self.writer.finished_trials()
        due, called = [], set[str]()
        for number in range(plan.trials):
            if number not in finished and (aliases := plan.models_for(number)) is not None:
                due.append(number)
                called.update(aliases)
        models = {alias: config.models[alias] for alias in plan.needs if alias in called}
        self._require_consent(models)
        fleet = self._fleet(models) if due else None
        pool = self._open(models, fleet)
        # Twice what the models can take, so that a request is ready whenever one has room.
        concurrency = config.concurrency or 2 * sum(m.concurrency for m in models.values()) or 1
        play: PlayTrial = plan.play
        if fleet:
            play = fleet.playing(play, len(due), config.seed, concurrency)
            concurrency = fleet.MOST_AT_ONCE
        each, unit = plan.episodes_per_trial, "episodes" if plan.episodes_per_trial else "trials"
        done, more = (len(trials) * (each or 1) for trials in (finished, due))
        with showing_progress(self.console, done, done + more, unit) as advance:
            job = play_trials(
                play,
                due,
                seed=config.seed,
                pool=pool,
                concurrency=concurrency,
                on_episode=advance if each else lambda: None,
                on_trial=keep,
                prefilled=[alias for alias in models if "prefill" in plan.needs[alias]],
            )
            run_to_end(fleet.at_work(job, pool) if fleet else job)
        store(list(held))

    def judge(self, stored: StoredRun, postponed: Collection[str] = ()) -> None:
        """Servers are asked together. Local judges take turns, so that memory holds one."""
        panel = [s for s in seated_judges(self.experiment) if s.judge.model not in postponed]
        served = [seated for seated in panel if seated.settings.row.is_served]
        for sitting in [served, *([seated] for seated in panel if seated not in served)]:
            self._hear(sitting, stored)

    def _hear(self, sitting: Sequence[SeatedJudge], stored: StoredRun) -> None:
        def unanswered(*panel: SeatedJudge) -> Iterator[tuple[SeatedJudge, str, Request]]:
            for _, trial in stored.trials():
                for question, seated in product(self.experiment.questions(trial), panel):
                    key, request = seated.call(question)
                    if not self.writer.has_reply(key):
                        yield seated, key, request

        named = {self.header.journal_name(s.judge.model, s.settings): s for s in sitting}
        each = Counter(seated for seated, *_ in unanswered(*sitting)) if sitting else Counter()
        counts = {name: each[seated] for name, seated in named.items()}
        if not (due := {name: seated for name, seated in named.items() if counts[name]}):
            return
        models = {name: seated.settings for name, seated in due.items()}
        self._require_consent(models)
        self.header = replace(self.header, judges=self.header.judges | models)
        self.tell(f"Judging with {', '.join(due)}")
        fleet = None if all(m.row.is_served for m in models.values()) else self._fleet(models)
        pool = self._open(models, fleet)
        calls = {name: (call[1:] for call in unanswered(due[name])) for name in due}
        with showing_progress(self.console, 0, sum(counts.values()), "judgements") as advance:
            job = ask_judges(calls, pool, self.writer, advance)
            run_to_end(fleet.at_work(job, pool) if fleet else job)

    def _require_consent(self, models: Mapping[str, ModelSettings]) -> None:
        if self.from_a_stored_run:
            require_consent(models, self.tell, may_ask=not self.console.quiet)

    @cached_property
    def _scheduler(self) -> "Scheduler":
        return self._stack.enter_context(self.spread.reached(self.writer.folder))

    def _fleet(self, models: Mapping[str, ModelSettings]) -> "Fleet | None":
        if not self.spread:
            return None
        from sayso.runner.cluster.fleet import Fleet

        return Fleet(self._scheduler, models, self._record, self.tell)

    def _record(self, versions: Mapping[str, ModelVersion]) -> None:
        for alias, version in versions.items():
            self._refuse_other_weights(alias, version)
        opened = replace(self.header, models={alias: [x] for alias, x in versions.items()})
        self.header = self.writer.begin(resumed(self.header, opened, self.writer.folder))

    def _refuse_other_weights(self, alias: str, version: ModelVersion) -> None:
        if not self.origin or alias not in self.origin.identity["models"]:
            return
        if other := other_weights(alias, self.origin.models.get(alias, []), version):
            raise BadInput(
                f"models.{alias} is not the model that played, so it would be no control: "
                f"{other}. Name that one as its `revision`, or put its folder back."
            )

    def _open(self, models: Mapping[str, ModelSettings], fleet: "Fleet | None") -> ModelPool:
        for name in dict.fromkeys(m.name for m in models.values() if not m.row.is_served):
            gc.collect()  # the last stage's weights, before more are loaded
            self.tell(f"Loading {name}" + " on each worker" * bool(fleet))
        away, on_workers = fleet.local_models() if fleet else ({}, {})
        here = {alias: each for alias, each in models.items() if alias not in away}
        backends = {a: self.given[a] for a in here} if self.given else open_backends(here)
        self._record({alias: backend.version for alias, backend in backends.items()})
        if paid := sum(model.concurrency for model in models.values() if model.row.is_served):
            self.writer.reserve_room(replies=paid)
        settings, backends = {**self.header.settings(), **models, **away}, backends | on_workers
        in_order = {alias: backends[alias] for alias in models}
        return ModelPool(settings, in_order, self.writer, self.experiment.config.budget, self.tell)
