"""A run's activations: a safetensors file for each trial.

A file has a tensor [step, layer, dimension] for each position. Its metadata has, under the same
name, the steps' ids as a JSON list.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from sayso.core.errors import BadInput
from sayso.core.files import whole

FOLDER = "activations"
States = NDArray[np.float32]


def save_activations(run: Path, trial: int, states: Mapping[str, Mapping[str, States]]) -> None:
    """`states` is by position, and then by the step's id."""
    tensors = {position: np.stack(list(each.values())) for position, each in states.items()}
    ids = {position: json.dumps(list(each)) for position, each in states.items()}
    with whole(_file(run, trial)) as path:
        save_file(tensors, path, metadata=ids)


class StoredActivations:
    """Those of one position. Only one layer is read at a time."""

    def __init__(self, run: Path, trials: list[int], position: str) -> None:
        self._position = position
        self._files = []
        self.ids: list[str] = []
        self.layers = 0
        """The embeddings count as one."""
        for file in (_file(run, trial) for trial in trials):
            with _opened(file) as tensors:
                if position in tensors.metadata():
                    self._files.append(file)
                    self.ids += json.loads(tensors.metadata()[position])
                    self.layers = tensors.get_slice(position).get_shape()[1]

    def of_layer(self, layer: int) -> States:
        """[step, dimension], in the order of `ids`."""
        parts = []
        for file in self._files:
            with _opened(file) as tensors:
                parts.append(tensors.get_slice(self._position)[:, layer])
        return np.concatenate(parts)


def _file(run: Path, trial: int) -> Path:
    return run / FOLDER / f"{trial:06}.safetensors"


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    try:
        with safe_open(file, "np") as tensors:
            yield tensors
    except (OSError, SafetensorError) as error:
        raise BadInput(
            f"Cannot read {file}: {error}. Put it back, or run `sayso internals` into a new folder."
        ) from None
