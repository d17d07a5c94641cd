"""Opening the backends that a config names."""

from collections.abc import Mapping

from sayso.agents.models.base import Backend
from sayso.agents.models.settings import ModelSettings
from sayso.core.errors import BadInput


def open_backends(models: Mapping[str, ModelSettings]) -> dict[str, Backend]:
    """A backend for each name. Names that differ only in sampling share one set of weights."""
    opened: dict[tuple[str | None, ...], Backend] = {}
    backends = {}
    for alias, settings in models.items():
        weights = settings.name, settings.revision, settings.device, settings.dtype
        if weights not in opened:
            try:
                opened[weights] = open_backend(settings)
            except BadInput as error:
                raise BadInput(f"models.{alias}: {error}") from None
        backends[alias] = opened[weights]
    return backends


def open_backend(settings: ModelSettings) -> Backend:
    # Imported here, so that a scripted run never pays for torch.
    from sayso.agents.models.local.backend import LocalBackend

    return LocalBackend(settings)
