"""A trial is one of the original run's, with those of its steps that were chosen."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from types import MappingProxyType
from typing import Any

from sayso.agents.models.base import Capability
from sayso.core.errors import BadInput
from sayso.core.seeds import fingerprint
from sayso.experiments.base import Experiment
from sayso.experiments.intervene.choosing import chosen
from sayso.experiments.intervene.config import InterveneConfig
from sayso.experiments.intervene.moments import Moment, moment_of
from sayso.experiments.intervene.retaking import START, Retaking
from sayso.experiments.probes.config import PREFILL, PRIOR_TURN
from sayso.experiments.registry import experiment_for
from sayso.experiments.scoring import Scorekeeper
from sayso.fidelity.columns import rows_of
from sayso.fidelity.interventions import edits
from sayso.fidelity.interventions.editors import Editor
from sayso.fidelity.records import Trial, steps_of
from sayso.runner.blocking import run_to_end
from sayso.runner.trials import Stage, together
from sayso.store.reader import StoredRun

_NEEDS = {
    edits.INPUTS: "stated numbers, a conclusion and a threshold that can be crossed",
    edits.TRUTH: "stated numbers and a conclusion",
    edits.CONCLUSION: "a stated conclusion",
    edits.TRUNCATION: "reasoning and, under a rule, a stated conclusion",
    edits.CORRUPTION: "reasoning with a number, a comparison or a claim in it",
    edits.HINT: "a readable decision, and another that is legal",
}


class IntervenePlan:
    episodes_per_trial, postponed_judges = None, ()
    stand_ins = MappingProxyType({"every reply is as long as it may be": lambda request: "..."})

    def __init__(self, config: InterveneConfig, editor: Editor) -> None:
        self._config, self._settings, self._editor = config, config.intervene, editor
        self._stored = stored = StoredRun(Path(self._settings.run))
        folder = Path(stored.header.folder or "")
        original = experiment_for(stored.header.config, str(stored.folder), folder)
        self._plan, self._seed = original.prepare(), original.config.seed
        self._refuse_other_code(original)
        scores = (stored.scoring() or Scorekeeper(original).finish(stored)).scores
        self._ids = chosen(scores, editor, self._settings.where, self._settings.steps, config.seed)
        rows = rows_of(scores[scores["id"].isin(self._ids)])
        self._decided = {row["id"]: row["conclusion"] or editor.acted(row) for row in rows}
        self._numbers = stored.numbers_of({name.partition("/")[0] for name in self._ids})
        self.trials = len(self._numbers)
        self.needs: dict[str, set[Capability]] = {}
        self.notices = list(self._survey())
        self.identity: dict[str, Any] = {
            **self._settings.model_dump(mode="json", exclude={"run", "origin", "steps", "where"}),
            "original": fingerprint(ascii(stored.header.identity)),
            "steps": f"{len(self._ids)} {fingerprint(' '.join(sorted(self._ids)))}",
        }

    def models_for(self, number: int) -> Collection[str]:
        return self.needs

    async def play(self, number: int, stage: Stage) -> Trial:
        retakings = await self._retakings(self._numbers[number])
        return [
            played for part in await together(r.play(stage) for r in retakings) for played in part
        ]

    async def _retakings(self, number: int) -> list[Retaking]:
        trial, seed = self._stored.trial(number), self._config.seed
        steps = [step for step in steps_of(trial) if step.id in self._ids]
        moments = [await moment_of(step, trial, number, self._plan, self._seed) for step in steps]
        return [
            Retaking(
                m, self._editor, self._settings, self._handback(m), seed, self._decided[m.step.id]
            )
            for m in moments
        ]

    def _handback(self, moment: Moment) -> str | None:
        if not (alias := moment.player.model):
            return START if getattr(moment.player.make_policy(), "takes_start", False) else None
        lack = self._config.models[alias].lacks(["prefill"])
        if lack and self._settings.handback == PREFILL:
            raise BadInput(f'models.{alias}: {lack} With handback = "{PRIOR_TURN}" none is needed.')
        return self._settings.handback or (PRIOR_TURN if lack else PREFILL)

    def _survey(self) -> Iterator[str]:
        """Finds every moment before anything is paid for, and says what cannot be done."""
        applies: Counter[str] = Counter()
        unable: set[str] = set()

        async def look() -> None:
            for number in self._numbers:
                for retaking in await self._retakings(number):
                    player, kinds = (
                        retaking.moment.player,
                        {e.intervention for e in retaking.edits()},
                    )
                    applies.update(kinds)
                    unable.update([player.name] * (retaking.handback is None))
                    called = {player.model: ()} if player.model else self._plan.needs
                    for alias, needs in called.items():
                        self.needs.setdefault(alias, set()).update(needs)
                    if retaking.handback == PREFILL and kinds.intersection(edits.OF_THE_REPLY):
                        self.needs[str(player.model)].add("prefill")

        settings = self._settings
        if not self._editor.rule and any(other.strategy for other in settings.others):
            raise BadInput("intervene.others: a dialogue has no strategies. Give a `model` alone.")
        run_to_end(look())
        for other in settings.others:
            self.needs |= (
                {other.model: set()} if other.model and other.model not in self.needs else {}
            )
        notices = [
            f"{', '.join(sorted(unable))} cannot go on from an edited reply: only resample, "
            "hint and `others` are possible. For the rest, its class needs `takes_start = True`, "
            "and must go on from `turn.start`."
        ] * bool(unable)
        for name in (
            edits.INTERVENTIONS if settings.interventions is None else settings.interventions
        ):
            usual = self._editor.rule or name not in (edits.INPUTS, edits.TRUTH)
            if not applies[name] and (usual or settings.interventions) and not unable:
                notices.append(f"No chosen step takes {name!r}, which needs {_NEEDS[name]}.")
        if not applies:
            raise BadInput("\n".join(["None of these interventions is possible.", *notices]))
        yield from notices

    def _refuse_other_code(self, original: Experiment) -> None:
        then = self._stored.header.identity[original.kind]
        for key, now in self._plan.identity.items():
            if isinstance(now, dict) and now.get("code") != then.get(key, {}).get("code"):
                raise BadInput(
                    f"The file of {original.kind}.{key} has changed since the run was played, so "
                    "its steps would be taken again by other code. Put it back, or play it again."
                )
