"""Opening the backends that a config names."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from sayso.agents.models.base import Backend
from sayso.agents.models.settings import ModelSettings
from sayso.core.errors import BadInput


class Share(NamedTuple):
    """What one worker may use of a machine that others are on too."""

    place: int
    """Among those workers, from 0. It picks the GPU."""
    threads: int


def open_backends(
    models: Mapping[str, ModelSettings], share: Share | None = None
) -> dict[str, Backend]:
    """A backend for each name. Names for one local model share its weights and its batches."""
    opened: dict[object, Backend] = {}
    backends = {}
    # Servers first: a missing key should not wait for weights to load.
    for alias, settings in sorted(models.items(), key=lambda pair: not pair[1].row.is_served):
        weights = settings.name, settings.revision, settings.device, settings.dtype
        shared = alias if settings.row.is_served else weights
        if shared not in opened:
            try:
                opened[shared] = open_backend(settings, share)
            except BadInput as error:
                raise BadInput(f"models.{alias}: {error}") from None
        backends[alias] = opened[shared]
    return {alias: backends[alias] for alias in models}


def open_backend(settings: ModelSettings, share: Share | None = None) -> Backend:
    # Imported here, so that a run pays for neither torch nor an SDK unless it uses them.
    if settings.row.is_served:
        from sayso.agents.models.served.backend import ServedBackend

        return ServedBackend(settings)
    # Large tensors then get huge pages on Linux, and spare the CPU a million page faults.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    from sayso.agents.models.local.backend import LocalBackend
    from sayso.agents.models.local.loading import within_share

    return LocalBackend(within_share(settings, *share) if share else settings)
