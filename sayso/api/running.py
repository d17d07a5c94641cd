"""Playing a config into a folder, and scoring a stored run again."""

import asyncio
import copy
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.console import Console

from sayso.agents.models.backends import open_backends
from sayso.api.preparing import Location, Prepared, prepare
from sayso.api.runs import Run
from sayso.core.errors import BadInput, RunFailed
from sayso.core.text import printable, user_path
from sayso.experiments.documents import look_up, read_document
from sayso.experiments.registry import experiment_for
from sayso.experiments.scoring import VERSION, Scorekeeper
from sayso.fidelity.records import Played
from sayso.runner.blocking import run_to_end
from sayso.runner.pool import ModelPool
from sayso.runner.progress import showing_progress
from sayso.runner.trials import play_trials
from sayso.store.reader import StoredRun
from sayso.store.schema import Header
from sayso.store.writer import RunWriter, writing


def run(
    config: Location,
    out: Location | None = None,
    *,
    model: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> Run:
    """Play and score a config: a TOML file, or the name of a shipped one.

    The same call again goes on where the last one stopped. `out` is the run's folder, by default
    under runs/. `model`, as "provider:name", takes the place of the config's first model.
    `overrides` maps keys such as "poker.hands" to values.

    Raises `BadInput` for a wrong config, key or model, and `RunFailed` if the run stops early.
    """
    prepared = prepare(config, model, overrides)
    folder = user_path(out) if out is not None else _default_folder(prepared.name, model)
    console = Console(
        stderr=True, quiet=not progress, markup=False, highlight=False, soft_wrap=True
    )
    header, scores = _header(prepared), Scorekeeper(prepared.experiment)
    with writing(folder) as writer:
        writer.admit(header)
        try:
            _play(prepared, header, writer, scores, console)
            stored = StoredRun(folder)
            latest = stored.scoring()
            if latest is None or latest.config != header.config:
                writer.add_scoring(scores.finish(stored))
        except RunFailed as error:
            if not writer.holds_nothing():
                error.add_note(
                    f"{len(writer.finished_trials())} of {header.trials} trials are finished. They "
                    f"and the replies received are kept in {folder}; the same command goes on."
                )
            raise
    return Run(folder)


def score(path: Location, config: Location | None = None) -> Run:
    """Add a scoring to a stored run. Of `config`, only the experiment's `scoring` table is used."""
    folder = StoredRun(user_path(path)).folder
    with writing(folder) as writer:
        stored = StoredRun(folder)
        keys = copy.deepcopy((stored.scoring() or stored.header).config)
        experiment = experiment_for(keys, str(folder))
        if config is not None:
            document = read_document(config)
            if (scoring := look_up(document.keys, experiment.kind, "scoring")) is None:
                raise BadInput(f"{document.source}: there is no [{experiment.kind}.scoring] table.")
            keys[experiment.kind]["scoring"] = scoring
            experiment = experiment_for(keys, document.source)
        writer.add_scoring(Scorekeeper(experiment).finish(stored))
    return Run(folder)


def _default_folder(name: str, model: str | None) -> Path:
    suffix = re.sub(r"[^\w.]+", "-", model.partition(":")[2]).strip("-.") if model else ""
    return Path("runs") / "-".join(filter(None, [name, suffix]))


def _header(prepared: Prepared) -> Header:
    config = prepared.experiment.config
    return Header(
        name=prepared.name,
        config=config.model_dump(mode="json"),
        identity={
            "seed": config.seed,
            "models": {alias: model.identity() for alias, model in prepared.models.items()},
            prepared.experiment.kind: prepared.plan.identity,
        },
        trials=prepared.plan.trials,
        versions=[VERSION],
    )


def _play(
    prepared: Prepared, header: Header, writer: RunWriter, scores: Scorekeeper, console: Console
) -> None:
    def tell(notice: str) -> None:
        console.print(printable(notice), emoji=False)

    async def keep(number: int, episodes: Sequence[Played]) -> None:
        writer.add_trial(number, episodes)
        for step in (step for played in episodes for step in played.steps):
            scores.add(number, step)
            await asyncio.sleep(0)  # calls go first

    config, plan, models = prepared.experiment.config, prepared.plan, prepared.models
    for notice in prepared.notices():
        tell(notice)
    if len(finished := writer.finished_trials()) == plan.trials:
        writer.begin(header)
        return
    for name in dict.fromkeys(m.name for m in models.values() if not m.row.is_served):
        tell(f"Loading {name}")
    backends = open_backends(models)
    writer.begin(replace(header, models={alias: [b.version] for alias, b in backends.items()}))
    if paid := sum(model.concurrency for model in models.values() if model.row.is_served):
        writer.reserve_room(replies=paid)
    # Twice what the models can take, so that a request is ready whenever one has room.
    concurrency = config.concurrency or 2 * sum(m.concurrency for m in models.values()) or 1
    sizes = len(finished) * plan.episodes_per_trial, plan.trials * plan.episodes_per_trial
    with showing_progress(console, *sizes) as advance:
        run_to_end(
            play_trials(
                plan.play,
                (number for number in range(plan.trials) if number not in finished),
                seed=config.seed,
                pool=ModelPool(models, backends, writer, config.budget, tell),
                concurrency=concurrency,
                on_episode=advance,
                on_trial=keep,
                prefilled=[alias for alias, needs in plan.needs.items() if "prefill" in needs],
            )
        )
