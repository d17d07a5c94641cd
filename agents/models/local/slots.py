"""Continuous batching for models whose every layer attends to the whole sequence.

Each reply in progress owns a slot in one key-value store. A forward pass takes one flat row of
tokens: the last token of every running reply, then the prompt of one newcomer. So nothing is
padded, a finished reply makes room at once, and a newcomer copies the longest prefix that any
slot already holds, instead of computing it again.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from sayso.agents.models.local.generation import Generation

FAMILIES = frozenset({"llama", "mistral", "qwen2", "qwen3"})
"""The architectures on which the tests compare this path with `generate`."""
_GROWTH = 128


def fits(model: Any) -> bool:
    """Rotary schemes that rescale with the longest sequence would tie a reply to its batch."""
    config = model.config
    return (
        config.model_type in FAMILIES
        and not getattr(config, "sliding_window", None)
        and config.rope_parameters.get("rope_type") not in ("dynamic", "longrope")
    )


class SlotDecoder:
    def __init__(self, model: Any, size: int) -> None:
        model.set_attn_implementation("sayso_slots")
        self._model, self._size = model, size
        self.running: list[Generation] = []
        self._prompts: list[list[int]] = [[] for _ in range(size)]
        self._stores: dict[int, Tensor] = {}
        """For each layer: [keys or values, slot, head, position, dimension]."""

    def work(self, next_waiting: Callable[[], Generation | None]) -> None:
        """One forward pass."""
        tokens = [generation.tokens[-1] for generation in self.running]
        positions = [len(g.prompt) + len(g.tokens) - 1 for g in self.running]
        self._decoding = decoding = len(tokens)
        self._width = max(positions, default=0) + 1
        wanted = list(range(decoding))
        if decoding < self._size and (newcomer := next_waiting()):
            self.running.append(newcomer)
            self._known = self._reuse_prefix(newcomer.prompt, slot=decoding)
            tokens += newcomer.prompt[self._known :]
            positions += range(self._known, len(newcomer.prompt))
            wanted.append(len(tokens) - 1)
        if not tokens:
            return

        device = self._model.device
        self._longest = max(positions) + 1
        self._positions = torch.tensor(positions, device=device)
        self._visible = torch.arange(self._longest, device=device) <= self._positions[:, None]
        logits = self._model(
            input_ids=torch.tensor([tokens], device=device),
            position_ids=self._positions[None],
            logits_to_keep=torch.tensor(wanted, device=device),
            use_cache=False,
            decoder=self,
        ).logits[0]
        for generation, row in zip(self.running, logits.float().cpu().numpy(), strict=True):
            generation.advance(row)
        self._drop_finished()

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """Store the new keys and values, and attend. Arguments are [head, token, dimension]."""
        fresh, count = torch.stack([key, value]), self._decoding
        store = self._store(layer, fresh)
        heads, _, dimension = query.shape
        outputs = []
        if count:
            slots = torch.arange(count, device=query.device)
            store[:, slots, :, self._positions[:count]] = fresh[:, :, :count].permute(2, 0, 1, 3)
            keys, values = store[:, :count, :, : self._width]
            # Query heads that share a key head are laid out as its rows, so keys are read once.
            grouped = query[:, :count].transpose(0, 1).reshape(count, len(key), -1, dimension)
            mask = self._visible[:count, None, None, : self._width]
            mixed = scaled_dot_product_attention(grouped, keys, values, mask, scale=scale)
            outputs.append(mixed.reshape(count, heads, dimension))
        if new := query.shape[1] - count:
            end = self._known + new
            store[:, count, :, self._known : end] = fresh[:, :, count:]
            keys, values = store[:, count : count + 1, :, :end]
            mask = self._visible[count:, :end]
            mixed = scaled_dot_product_attention(
                query[None, :, count:], keys, values, mask, scale=scale, enable_gqa=True
            )
            outputs.append(mixed[0].transpose(0, 1))
        return torch.cat(outputs)

    def _store(self, layer: int, like: Tensor) -> Tensor:
        old = self._stores.get(layer)
        if old is None or old.shape[3] < self._longest:
            length = -(-self._longest // _GROWTH) * _GROWTH
            grown = like.new_zeros(2, self._size, like.shape[1], length, like.shape[3])
            if old is not None:
                grown[:, :, :, : old.shape[3]] = old
            self._stores[layer] = grown
        return self._stores[layer]

    def _reuse_prefix(self, prompt: list[int], slot: int) -> int:
        # The last token is always computed, since its logits are needed.
        shared = [_shared_length(held, prompt[:-1]) for held in self._prompts]
        if shared[slot] < max(shared):
            self._copy(shared.index(max(shared)), slot, max(shared))
        self._prompts[slot] = prompt
        return max(shared)

    def _drop_finished(self) -> None:
        """The last running reply moves into each gap, so that the slots in use stay together."""
        for slot in reversed(range(len(self.running))):
            if self.running[slot].outcome.done():
                last = self.running.pop()
                if slot < len(self.running):
                    self._copy(len(self.running), slot, len(last.prompt) + len(last.tokens))
                    self.running[slot], self._prompts[slot] = last, last.prompt

    def _copy(self, source: int, target: int, length: int) -> None:
        for store in self._stores.values():
            store[:, target, :, :length] = store[:, source, :, :length]


def _shared_length(one: list[int], other: list[int]) -> int:
    differing = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, *_: Any, **passed: Any
) -> tuple[Tensor, None]:
    decoder: SlotDecoder = passed["decoder"]
    mixed = decoder.attend(module.layer_idx, query[0], key[0], value[0], passed["scaling"])
    return mixed[None], None


AttentionInterface.register("sayso_slots", _attention)
