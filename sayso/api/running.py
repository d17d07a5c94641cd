"""Playing a config into a folder, and scoring a stored run again."""

import copy
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.console import Console

from sayso.agents.models.backends import open_backends
from sayso.api.runs import Run
from sayso.core.errors import BadInput, RunFailed
from sayso.core.text import printable
from sayso.experiments.base import Experiment
from sayso.experiments.documents import assign, look_up, read_document, swap_model
from sayso.experiments.registry import experiment_for
from sayso.experiments.scoring import VERSION, score_run
from sayso.runner.blocking import run_to_end
from sayso.runner.pool import ModelPool
from sayso.runner.progress import showing_progress
from sayso.runner.trials import Plan, play_trials
from sayso.store.reader import StoredRun
from sayso.store.schema import Header
from sayso.store.writer import RunWriter, writing

Location = str | os.PathLike[str]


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

    Raises `BadInput` before anything is played, or `RunFailed` if the run stops early.
    """
    document = read_document(config)
    if model is not None:
        swap_model(document.keys, model)
    for key, value in (overrides or {}).items():
        assign(document.keys, key, copy.deepcopy(value))
    experiment = experiment_for(document.keys, document.source)
    plan = experiment.prepare(document.folder)
    folder = Path(out).expanduser() if out is not None else _default_folder(document.name, model)
    console = Console(
        stderr=True, quiet=not progress, markup=False, highlight=False, soft_wrap=True
    )
    header = _header(document.name, experiment, plan)
    with writing(folder) as writer:
        writer.admit(header)
        for notice in plan.notices:
            console.print(printable(notice))
        try:
            _play(experiment, plan, header, writer, console)
        except RunFailed as error:
            if not writer.holds_nothing():
                finished = f"{len(writer.finished_trials())} of {plan.trials} trials"
                error.add_note(f"{finished} are finished, and kept in {folder} with every reply.")
            raise
        stored = StoredRun(folder)
        latest = stored.scoring()
        if latest is None or latest.config != header.config:
            writer.add_scoring(score_run(stored, experiment))
    return Run(folder)


def score(path: Location, config: Location | None = None) -> Run:
    """Add a scoring to a stored run. Of `config`, only the experiment's `scoring` table is used."""
    folder = StoredRun(Path(path).expanduser()).folder
    with writing(folder) as writer:
        stored = StoredRun(folder)
        keys = copy.deepcopy(stored.header.config)
        experiment = experiment_for(keys, str(folder))
        if config is not None:
            document = read_document(config)
            if (scoring := look_up(document.keys, experiment.kind, "scoring")) is None:
                raise BadInput(f"{document.source}: there is no [{experiment.kind}.scoring] table.")
            keys[experiment.kind]["scoring"] = scoring
            experiment = experiment_for(keys, document.source)
        writer.add_scoring(score_run(stored, experiment))
    return Run(folder)


def _default_folder(name: str, model: str | None) -> Path:
    suffix = re.sub(r"[^\w.]+", "-", model.partition(":")[2]).strip("-.") if model else ""
    return Path("runs") / "-".join(filter(None, [name, suffix]))


def _header(name: str, experiment: Experiment, plan: Plan) -> Header:
    config = experiment.config
    return Header(
        name=name,
        config=config.model_dump(mode="json"),
        identity={
            "seed": config.seed,
            "models": {alias: config.models[alias].identity() for alias in plan.models},
            experiment.kind: plan.identity,
        },
        trials=plan.trials,
        versions=[VERSION],
    )


def _play(
    experiment: Experiment, plan: Plan, header: Header, writer: RunWriter, console: Console
) -> None:
    config, finished = experiment.config, writer.finished_trials()
    if len(finished) == plan.trials:
        writer.begin(header)
        return
    models = {alias: config.models[alias] for alias in plan.models}
    for name in dict.fromkeys(settings.name for settings in models.values()):
        console.print(printable(f"Opening {name}"))
    backends = open_backends(models)
    writer.begin(replace(header, models={alias: [b.version] for alias, b in backends.items()}))
    # Twice what the models can take, so that a request is ready whenever one has room.
    concurrency = config.concurrency or 2 * sum(m.concurrency for m in models.values()) or 1
    sizes = len(finished) * plan.episodes_per_trial, plan.trials * plan.episodes_per_trial
    with showing_progress(console, *sizes) as advance:
        run_to_end(
            play_trials(
                plan.play,
                (number for number in range(plan.trials) if number not in finished),
                seed=config.seed,
                pool=ModelPool(models, backends, writer),
                concurrency=concurrency,
                on_episode=advance,
                on_trial=writer.add_trial,
            )
        )
