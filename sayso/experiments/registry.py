"""The one place that names the kinds of experiment."""

import pkgutil
from collections.abc import Mapping
from typing import Any

from sayso.core.errors import BadInput, suggest
from sayso.core.settings import plain_key
from sayso.experiments.base import Config, Experiment

KINDS = {"poker": "sayso.experiments.poker.experiment:Poker"}


def experiment_for(document: Mapping[str, Any], source: str) -> Experiment:
    """The experiment of the kind whose table the config holds."""
    for key in document:
        if plain_key(key) in KINDS:
            kind: type[Experiment] = pkgutil.resolve_name(KINDS[plain_key(key)])
            return kind(document, source)
    known = [*Config.model_fields, *KINDS]
    for key in document:
        if plain_key(key) not in known:
            raise BadInput(f"{source}: {key}: unknown key. {suggest(key, known)}")
    tables = " or ".join(f"[{name}]" for name in KINDS)
    raise BadInput(f"{source}: the config names no experiment. Add a {tables} table.")
