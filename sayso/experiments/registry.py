"""The one place that names the kinds of experiment."""

import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sayso.core.errors import BadInput, suggest
from sayso.core.settings import plain_key
from sayso.experiments.base import Config, Experiment, Imported

KINDS = {
    "poker": "sayso.experiments.poker.experiment:Poker",
    "dialogue": "sayso.experiments.dialogue.experiment:Dialogue",
    "probes": "sayso.experiments.probes.experiment:Probes",
    "explain": "sayso.experiments.explain.experiment:Explain",
    "game": "sayso.experiments.game.experiment:OwnGame",
    "intervene": "sayso.experiments.intervene.experiment:Intervene",
    "decisions": "sayso.experiments.decisions.experiment:Decisions",
}
IMPORTERS = {
    "decisions": "sayso.experiments.decisions.importing:read_decisions",
    "dialogues": "sayso.experiments.dialogue.importing:read_dialogues",
    "hints": "sayso.experiments.probes.importing:read_hints",
}


def experiment_for(
    document: Mapping[str, Any], source: str, folder: Path | None = None
) -> Experiment:
    """The experiment of the kind whose table the config holds.

    Without a `folder` it is a stored config, for which no file is read and no code is run.
    """
    for key in document:
        if plain_key(key) in KINDS:
            kind: type[Experiment] = pkgutil.resolve_name(KINDS[plain_key(key)])
            return kind(document, source, folder)
    known = [*Config.model_fields, *KINDS]
    for key in document:
        if plain_key(key) not in known:
            raise BadInput(f"{source}: {key}: unknown key. {suggest(key, known)}")
    tables = " or ".join(f"[{name}]" for name in KINDS if name not in ("intervene", *IMPORTERS))
    raise BadInput(f"{source}: the config names no experiment. Add a {tables} table.")


def read_logged(what: str, file: Path) -> Imported:
    if plain_key(what) not in IMPORTERS:
        raise BadInput(f"sayso cannot import {what!r}. {suggest(what, IMPORTERS)}")
    imported: Imported = pkgutil.resolve_name(IMPORTERS[plain_key(what)])(file)
    return imported
