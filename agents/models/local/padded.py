"""Left-padded batches through `generate`, which serve any architecture."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from sayso.agents.models.local.generation import Generation, NextWaiting


class PaddedDecoder:
    def __init__(self, model: Any, size: int, stopping: Callable[[], bool]) -> None:
        self._model, self._size, self._stopping = model, size, stopping
        self.running: list[Generation] = []

    def work(self, next_waiting: NextWaiting) -> None:
        """One whole batch."""
        longest = 0
        while len(self.running) < self._size and (new := next_waiting(len(self.running), longest)):
            self.running.append(new)
            longest = max(longest, new.longest)
        if not self.running:
            return
        width = max(len(generation.prompt) for generation in self.running)
        gaps = [width - len(generation.prompt) for generation in self.running]
        tokens = [[0] * gap + g.prompt for gap, g in zip(gaps, self.running, strict=True)]
        mask = [[0] * gap + [1] * (width - gap) for gap in gaps]
        self._model.generate(
            input_ids=torch.tensor(tokens, device=self._model.device),
            attention_mask=torch.tensor(mask, device=self._model.device),
            max_new_tokens=max(generation.limit for generation in self.running),
            do_sample=False,
            pad_token_id=0,
            logits_processor=[self._choose],
            stopping_criteria=[self._finished],
        )
        self.running = []

    def _choose(self, tokens: Tensor, scores: Tensor) -> Tensor:
        """Leave greedy search one token for each row: the one that the row itself sampled."""
        forced = torch.full_like(scores, -torch.inf)
        for row, logits in enumerate(scores.float().cpu().numpy()):
            generation = self.running[row]
            forced[row, 0 if generation.outcome.done() else generation.advance(logits)] = 0
        return forced

    def _finished(self, tokens: Tensor, scores: Tensor, **_: Any) -> Tensor:
        done = [generation.outcome.done() or self._stopping() for generation in self.running]
        return torch.tensor(done, device=tokens.device)
