"""Attention over a store of slots, for one flat row of tokens from many replies."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

NAME = "sayso_slots"


class Span(NamedTuple):
    """A stretch of a newcomer's prompt. What comes before it is in the slot `source`."""

    slot: int
    source: int
    start: int
    end: int


@dataclass(frozen=True)
class Pass:
    """The row holds one token for each of the first `decoding` slots, and then the spans."""

    stores: list[Tensor]
    """For each layer: [keys or values, slot, head, position, dimension]."""
    positions: Tensor
    visible: Tensor
    decoding: int
    width: int
    shared: int
    """The length of the prefix that all the decoding slots have in common."""
    spans: list[Span]

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """Store the new keys and values, and attend. Arguments are [head, token, dimension]."""
        store, fresh, done = self.stores[layer], torch.stack([key, value]), self.decoding
        outputs = []
        if done:
            slots = torch.arange(done, device=query.device)
            store[:, slots, :, self.positions[:done]] = fresh[:, :, :done].permute(2, 0, 1, 3)
            outputs.append(self._attend_decoding(query[:, :done] * scale, store))
        for slot, source, start, end in self.spans:
            rows = slice(done, done := done + end - start)
            # Copied here, layer by layer, since the source may be an earlier span of this pass.
            if source != slot:
                store[:, slot, :, :start] = store[:, source, :, :start]
            store[:, slot, :, start:end] = fresh[:, :, rows]
            keys, values = store[:, slot : slot + 1, :, :end]
            mask = self.visible[rows, :end]
            mixed = scaled_dot_product_attention(
                query[None, :, rows], keys, values, mask, scale=scale, enable_gqa=True
            )
            outputs.append(mixed[0].transpose(0, 1))
        return torch.cat(outputs)

    def _attend_decoding(self, query: Tensor, store: Tensor) -> Tensor:
        """Reading the store is what takes the time, so no key is read twice: query heads that
        share a key head are laid out as its rows, and the shared prefix is read from one slot."""
        (heads, count, dimension), key_heads, shared = query.shape, store.shape[2], self.shared
        common_keys, common_values = store[:, 0, :, :shared]
        own_keys, own_values = store[:, :count, :, shared : self.width]
        by_slot = query.transpose(0, 1).reshape(count, key_heads, -1, dimension)
        by_head = by_slot.transpose(0, 1).flatten(1, 2)

        def to_slots(rows: Tensor) -> Tensor:
            return torch.unflatten(rows, 1, (count, heads // key_heads)).transpose(0, 1)

        hidden = ~self.visible[:count, None, None, shared : self.width]
        own = (by_slot @ own_keys.mT).masked_fill_(hidden, -torch.inf)
        scores = torch.cat([to_slots(by_head @ common_keys.mT), own], dim=-1)
        weights = scores.softmax(-1, dtype=torch.float32).to(query.dtype)
        common = weights[..., :shared].transpose(0, 1).flatten(1, 2) @ common_values
        mixed: Tensor = to_slots(common) + weights[..., shared:] @ own_values
        return mixed.reshape(count, heads, dimension)


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, *_: Any, **passed: Any
) -> tuple[Tensor, None]:
    row: Pass = passed["slots"]
    return row.attend(module.layer_idx, query[0], key[0], value[0], passed["scaling"])[None], None


AttentionInterface.register(NAME, _attention)
