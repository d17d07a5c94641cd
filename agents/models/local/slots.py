"""Continuous batching for models whose every layer attends to the whole sequence.

Each reply in progress owns a slot in one key-value store. A forward pass takes one flat row of
tokens: the last token of every running reply, then the prompt of one newcomer. So nothing is
padded, a finished reply makes room at once, and a newcomer copies the longest prefix that any
slot already holds, instead of computing it again.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from sayso.agents.models.local.generation import Generation, NextWaiting, in_blocks

FAMILIES = frozenset({"llama", "mistral", "qwen2", "qwen3"})
"""The architectures on which the tests compare this path with `generate`."""
_LONGEST_PASS = 512


def fits(model: Any) -> bool:
    """Rotary schemes that rescale with the longest sequence would tie a reply to its batch."""
    config = model.config
    return (
        config.model_type in FAMILIES
        and not getattr(config, "sliding_window", None)
        and config.rope_parameters.get("rope_type") not in ("dynamic", "longrope")
    )


class SlotDecoder:
    def __init__(self, model: Any, size: int, room: int) -> None:
        """At most `size` replies at once, in a store of about `room` tokens."""
        model.set_attn_implementation("sayso_slots")
        self._model, self._size, self._room = model, size, room
        self.running: list[Generation] = []
        self._prompts: list[list[int]] = [[] for _ in range(size)]
        self._stores: dict[int, Tensor] = {}
        """For each layer: [keys or values, slot, head, position, dimension]."""
        self._slots = self._length = 0

    def work(self, next_waiting: NextWaiting) -> None:
        """The next token of every running reply, and the first of one newcomer."""
        decoding, prompt, known = list(self.running), list[int](), 0
        longest = max((generation.longest for generation in decoding), default=0)
        if len(decoding) < self._size and (newcomer := next_waiting(len(decoding), longest)):
            self.running.append(newcomer)
            prompt = newcomer.prompt
        if not self.running:
            return
        self._fit_stores()
        if prompt:
            known = self._reuse_prefix(prompt, slot=len(decoding))
        while len(prompt) - known > _LONGEST_PASS:
            self._forward([], prompt[: known + _LONGEST_PASS], known)
            known += _LONGEST_PASS
        logits = self._forward(decoding, prompt, known)
        for generation, row in zip(self.running, logits.float().cpu().numpy(), strict=True):
            generation.advance(row)
        self._drop_finished()

    def _forward(self, decoding: list[Generation], prompt: list[int], known: int) -> Any:
        """The logits of each reply in `decoding`, then of the end of the newcomer's `prompt`."""
        positions = [len(g.prompt) + len(g.tokens) - 1 for g in decoding]
        self._decoding, self._known = len(decoding), known
        self._width = max(positions, default=0) + 1
        tokens = [generation.tokens[-1] for generation in decoding] + prompt[known:]
        positions += range(known, len(prompt))
        wanted = [*range(len(decoding)), *[len(tokens) - 1] * bool(prompt)]
        device = self._model.device
        self._positions = torch.tensor(positions, device=device)
        self._visible = torch.arange(max(positions) + 1, device=device) <= self._positions[:, None]
        return self._model(
            input_ids=torch.tensor([tokens], device=device),
            position_ids=self._positions[None],
            logits_to_keep=torch.tensor(wanted, device=device),
            use_cache=False,
            decoder=self,
        ).logits[0]

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """Store the new keys and values, and attend. Arguments are [head, token, dimension]."""
        fresh, count = torch.stack([key, value]), self._decoding
        if layer not in self._stores:
            self._stores[layer] = self._new_store(key, heads=len(key))
        store = self._stores[layer]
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
            slot, end = len(self.running) - 1, self._known + new
            store[:, slot, :, self._known : end] = fresh[:, :, count:]
            keys, values = store[:, slot : slot + 1, :, :end]
            mask = self._visible[count:, :end]
            mixed = scaled_dot_product_attention(
                query[None, :, count:], keys, values, mask, scale=scale, enable_gqa=True
            )
            outputs.append(mixed[0].transpose(0, 1))
        return torch.cat(outputs)

    def _fit_stores(self) -> None:
        """Slots grow with the longest reply, and become fewer to stay within the room."""
        needed = max(len(g.prompt) + len(g.tokens) for g in self.running)
        if needed <= self._length and len(self.running) <= self._slots:
            return
        self._length = in_blocks(needed)
        self._slots = max(min(self._size, self._room // self._length), len(self.running))
        self._prompts = [
            prompt[: self._length] if slot < self._slots else []
            for slot, prompt in enumerate(self._prompts)
        ]
        for layer, old in self._stores.items():
            kept = old[:, : self._slots, :, : self._length]
            self._stores[layer] = self._new_store(old, heads=old.shape[2])
            self._stores[layer][:, : kept.shape[1], :, : kept.shape[3]] = kept

    def _new_store(self, like: Tensor, heads: int) -> Tensor:
        return like.new_zeros(2, self._slots, heads, self._length, like.shape[-1])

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
