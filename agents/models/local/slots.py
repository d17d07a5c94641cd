"""Continuous batching for models whose every layer attends to the whole sequence.

Each reply in progress owns a slot in one key-value store. A forward pass takes one flat row of
tokens: the last token of every running reply, then the prompts of some newcomers. So nothing is
padded, a finished reply makes room at once, and a newcomer copies the longest prefix that any
slot already holds, instead of computing it again.
"""

from typing import Any

import torch

from sayso.agents.models.local import attention
from sayso.agents.models.local.attention import Pass, Span
from sayso.agents.models.local.generation import Generation, NextWaiting, in_blocks

FAMILIES = frozenset({"llama", "mistral", "qwen2", "qwen3"})
"""The architectures on which the tests compare this path with `generate`."""
_LONGEST_SPAN = 512
"""It bounds a pass's memory, and longer rows are no faster."""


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
        model.set_attn_implementation(attention.NAME)
        self._model, self._size, self._room = model, size, room
        self.running: list[Generation] = []
        self._prompts: list[list[int]] = []
        """What each slot holds, also after its reply has ended."""
        self._length = 0
        layers = [layer.self_attn for layer in model.model.layers]
        shape = 2, 0, model.config.num_key_value_heads, 0, layers[0].head_dim
        self._stores = [torch.zeros(shape, dtype=model.dtype, device=model.device) for _ in layers]

    def work(self, next_waiting: NextWaiting) -> None:
        """The next token of every running reply, and the first of each newcomer."""
        decoding, tokens = list(self.running), 0
        while len(self.running) < self._size and tokens < _LONGEST_SPAN:
            longest = max((generation.longest for generation in self.running), default=0)
            if not (newcomer := next_waiting(len(self.running), longest)):
                break
            others = [*self._prompts, *(g.prompt for g in self.running[len(decoding) :])]
            tokens += len(newcomer.prompt) - _longest_shared(others, newcomer.prompt)[1]
            self.running.append(newcomer)
        if not self.running:
            return
        self._fit_stores()
        spans = [self._seat(slot) for slot in range(len(decoding), len(self.running))]
        # Only the last newcomer can be a long one, and it gets further passes of its own.
        pieces = _pieces(spans.pop()) if spans else []
        logits = self._forward(decoding, spans + pieces[:1])
        for piece in pieces[1:]:
            logits[-1] = self._forward([], [piece])[0]
        for generation, row in zip(self.running, logits.float().cpu().numpy(), strict=True):
            generation.advance(row)
        self._drop_finished()

    def _seat(self, slot: int) -> Span:
        prompt = self.running[slot].prompt
        source, known = _longest_shared(self._prompts, prompt)
        self._prompts[slot] = prompt
        return Span(slot, source, known, len(prompt))

    def _forward(self, decoding: list[Generation], spans: list[Span]) -> Any:
        """The logits of each reply in `decoding`, then of the end of each span."""
        tokens = [generation.tokens[-1] for generation in decoding]
        positions = [len(g.prompt) + len(g.tokens) - 1 for g in decoding]
        wanted, width = list(range(len(decoding))), max(positions, default=0) + 1
        for span in spans:
            tokens += self._prompts[span.slot][span.start : span.end]
            positions += range(span.start, span.end)
            wanted.append(len(tokens) - 1)
        prompts, device = [g.prompt for g in decoding] or [[]], self._model.device
        placed = torch.tensor(positions, device=device)
        visible = torch.arange(max(positions) + 1, device=device) <= placed[:, None]
        shared = _shared_length(min(prompts), max(prompts))
        return self._model(
            input_ids=torch.tensor([tokens], device=device),
            position_ids=placed[None],
            logits_to_keep=torch.tensor(wanted, device=device),
            use_cache=False,
            slots=Pass(self._stores, placed, visible, len(decoding), width, shared, spans),
        ).logits[0]

    def _fit_stores(self) -> None:
        """Slots grow with the longest reply, and become fewer to stay within the room."""
        needed = max(len(g.prompt) + len(g.tokens) for g in self.running)
        if needed <= self._length and len(self.running) <= len(self._prompts):
            return
        self._length = length = in_blocks(needed)
        slots = max(min(self._size, self._room // length), len(self.running))
        self._prompts = [prompt[:length] for prompt in (self._prompts + [[]] * slots)[:slots]]
        for layer, old in enumerate(self._stores):
            kept = old[:, :slots, :, :length]
            self._stores[layer] = old.new_zeros(2, slots, old.shape[2], length, old.shape[4])
            self._stores[layer][:, : kept.shape[1], :, : kept.shape[3]] = kept

    def _drop_finished(self) -> None:
        """The last running reply moves into each gap, so that the slots in use stay together."""
        for slot in reversed(range(len(self.running))):
            if self.running[slot].outcome.done():
                last = self.running.pop()
                if slot < (source := len(self.running)):
                    length = len(last.prompt) + len(last.tokens)
                    for store in self._stores:
                        store[:, slot, :, :length] = store[:, source, :, :length]
                    self.running[slot], self._prompts[slot] = last, last.prompt


def _pieces(span: Span) -> list[Span]:
    slot, source, start, end = span
    return [
        Span(slot, source if at == start else slot, at, min(at + _LONGEST_SPAN, end))
        for at in range(start, end, _LONGEST_SPAN)
    ]


def _longest_shared(held: list[list[int]], prompt: list[int]) -> tuple[int, int]:
    """Which of `held` opens most as the prompt does, and for how many tokens."""
    # The last token is always computed, since its logits are needed.
    shared = [_shared_length(other, prompt[:-1]) for other in held] or [0]
    return shared.index(max(shared)), max(shared)


def _shared_length(one: list[int], other: list[int]) -> int:
    differing = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
