"""Opening the backends that a config names."""

from collections.abc import Mapping

from sayso.agents.models.base import Backend
from sayso.agents.models.providers import Share
from sayso.agents.models.settings import ModelSettings
from sayso.core.errors import BadInput


def open_backends(
    models: Mapping[str, ModelSettings],
    share: Share | None = None,
    loaded: Mapping[object, Backend] | None = None,
) -> dict[str, Backend]:
    """A backend for each name. Names for one local model share its weights and its batches.

    `loaded` has, by their weights, local backends that are open already.
    """
    local = local_models(models)
    opened = dict(loaded or {})
    backends = {}
    # Servers first: a missing key should not wait for weights to load.
    for alias in sorted(models, key=lambda alias: alias in local):
        settings = models[alias]
        shared = weights_of(settings) if alias in local else alias
        if shared not in opened:
            try:
                opened[shared] = open_backend(settings, share)
            except BadInput as error:
                raise BadInput(f"models.{alias}: {error}") from None
        backends[alias] = opened[shared]
    return {alias: backends[alias] for alias in models}


def open_backend(settings: ModelSettings, share: Share | None = None) -> Backend:
    return settings.provider_info.open(settings, share)


def weights_of(settings: ModelSettings) -> object:
    """It is equal for two local models that can share one backend."""
    return settings.provider, settings.name, settings.revision, settings.device, settings.dtype


def local_models(models: Mapping[str, ModelSettings]) -> dict[str, ModelSettings]:
    """The models whose weights have to be loaded."""
    return {alias: each for alias, each in models.items() if each.provider_info.loads_weights}
