"""Whether a folder holds the run that is about to be played, or another one."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from sayso.agents.models.base import ModelVersion
from sayso.core.errors import BadInput
from sayso.store.schema import Header

_SHOWN = 8


def resumed(stored: Header, wanted: Header, folder: object) -> Header:
    """The header with which a stored run goes on, if `wanted` is that run."""
    changes = list(_changes(stored.identity, json.loads(json.dumps(wanted.identity))))
    models = {alias: list(versions) for alias, versions in stored.models.items()}
    for alias, versions in wanted.models.items():
        known = models.setdefault(alias, [])
        for version in versions:
            changes += _other_weights(alias, known, version)
            known += [version] * (version not in known)
    if changes:
        lines = [f"{folder} holds a different run, which is left as it is. What differs:"]
        lines += [f"  {change}" for change in changes[:_SHOWN]]
        lines += [f"  and {len(changes) - _SHOWN} more"] * (len(changes) > _SHOWN)
        raise BadInput("\n".join([*lines, "Choose another folder with --out."]))
    versions_used = list(dict.fromkeys(stored.versions + wanted.versions))
    judges = stored.judges | wanted.judges
    return replace(wanted, versions=versions_used, models=models, judges=judges)


def _other_weights(alias: str, known: list[ModelVersion], now: ModelVersion) -> list[str]:
    if known and known[0].revision != now.revision:
        return [f"the revision of models.{alias}: {known[0].revision} there, {now.revision} here"]
    return []


def _changes(there: Any, here: Any, path: str = "") -> Iterator[str]:
    if isinstance(there, list) and isinstance(here, list) and len(there) == len(here):
        there, here = dict(enumerate(there)), dict(enumerate(here))
    if isinstance(there, Mapping) and isinstance(here, Mapping):
        for key in dict.fromkeys([*there, *here]):
            yield from _changes(there.get(key), here.get(key), f"{path}.{key}".lstrip("."))
    elif there != here:
        yield f"{path}: {_shown(there)} there, {_shown(here)} here"


def _shown(value: Any) -> str:
    return "absent" if value is None else f"{json.dumps(value, ensure_ascii=False):.60}"
