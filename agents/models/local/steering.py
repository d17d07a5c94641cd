"""Adding each reply's own vector to the residual stream, for one forward pass."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from sayso.agents.models.base import Steering

Place = tuple[int, int | slice]
"""A row of the batch, and one or more of its tokens."""


@contextmanager
def steered(model: Any, places: Sequence[tuple[Place, Steering | None]]) -> Iterator[None]:
    with ExitStack() as hooks:
        for place, steering in places:
            if steering:
                add = partial(_add, place, torch.tensor(steering.vector))
                block = _blocks_of(model)[steering.layer]
                hooks.enter_context(block.register_forward_pre_hook(add))
        yield


def _add(place: Place, vector: Tensor, block: nn.Module, inputs: tuple[Any, ...]) -> None:
    stream = inputs[0]
    stream[place] += vector.to(stream)


def _blocks_of(model: Any) -> nn.ModuleList:
    """Families name their list of blocks differently, so it is found by its length."""
    count = model.config.get_text_config().num_hidden_layers
    lists = (each for each in model.get_decoder().modules() if isinstance(each, nn.ModuleList))
    return next(each for each in lists if len(each) == count)
