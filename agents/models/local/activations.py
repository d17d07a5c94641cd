"""The residual stream of a reply that was written earlier, found again by a forward pass."""

import inspect
from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import DynamicCache

from sayso.agents.models.base import Request
from sayso.agents.models.local.loading import Loaded
from sayso.agents.models.local.padded import rescaling_length
from sayso.agents.models.local.prefix_cache import shared_length


class Activations:
    """It keeps the keys and values of its last text, whose opening the next one often shares."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded
        self._cache = DynamicCache()
        self._cached: list[int] = []
        # transformers has renamed it within the versions that sayso supports.
        is_renamed = "cache" in inspect.signature(loaded.model.forward).parameters
        self._cache_argument = "cache" if is_renamed else "past_key_values"

    def prompt_of(self, request: Request) -> list[int]:
        _, rendered, start = self._loaded.template.apply(request)
        text = rendered + start.text
        return list(self._loaded.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def at(
        self, prompt: list[int], reply: str, places: Mapping[str, int]
    ) -> dict[str, NDArray[np.float32]]:
        """For each place in the reply's text, [layer, dimension] at the last token before it."""
        encoded = self._loaded.tokenizer(
            reply, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        ends = [end for _, end in encoded["offset_mapping"]]
        wanted = [len(prompt) - 1 + sum(end <= at for end in ends) for at in places.values()]
        tokens = [*prompt, *encoded["input_ids"]][: max(wanted) + 1]
        return dict(zip(places, self._hidden_states(tokens, wanted), strict=True))

    @torch.inference_mode()
    def _hidden_states(self, tokens: list[int], wanted: list[int]) -> NDArray[np.float32]:
        model = self._loaded.model
        known = 0
        cache = {}
        # Only where tokens meet in attention alone do the keys and values hold all of a text.
        if self._loaded.layout and len(tokens) <= rescaling_length(model):
            known = shared_length(self._cached, tokens[: min(wanted)])
            if known < len(self._cached):
                self._cache.crop(known - len(self._cached))
            self._cached = tokens
            cache = {self._cache_argument: self._cache}
        fresh = torch.tensor([tokens[known:]], device=model.device)
        output = model(
            fresh, output_hidden_states=True, logits_to_keep=1, use_cache=bool(cache), **cache
        )
        rows = [place - known for place in wanted]
        states = torch.stack([layer[0, rows] for layer in output.hidden_states], dim=1)
        return states.float().cpu().numpy()
