"""Loading a chat model and its tokenizer onto a device."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from transformers.utils import logging
from transformers.utils.hub import cached_file

from sayso.agents.models.base import ModelVersion
from sayso.agents.models.local.chat_template import ChatTemplate
from sayso.agents.models.local.forward import Layout, layout_of
from sayso.agents.models.local.int8 import quantize
from sayso.agents.models.local.memory import fitting_dtype
from sayso.agents.models.local.packing import pack_linear_layers
from sayso.agents.models.settings import ModelSettings
from sayso.core.errors import BadInput

_FILES_OF_A_MODEL = (
    "*.safetensors",
    "*model*.bin",
    "*config.json",
    "*.py",
    "*.jinja",
    "chat_template*",
    "tokenizer*",
    "vocab*",
    "merges.txt",
    "*tokens*.json",
)


class Loaded(NamedTuple):
    model: Any
    layout: Layout | None
    """None for a model that cannot be batched continuously."""
    tokenizer: Any
    template: ChatTemplate
    version: ModelVersion
    context: int | None
    """The most tokens that the model can hold, if it says."""
    stop_tokens: frozenset[int]


def load(settings: ModelSettings) -> Loaded:
    """All that can refuse the settings comes before the weights, which take long."""
    device = _device(_wanted_device(settings))
    try:
        commit = _commit_on_the_hub(settings)
        source: dict[str, Any] = {
            "revision": commit,
            "trust_remote_code": settings.trust_remote_code,
        }
        config = transformers.AutoConfig.from_pretrained(settings.name, **source)
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(settings.name, **source)
        if not tokenizer.chat_template:
            raise BadInput("it has no chat template. Use an instruction-tuned model.")
        template = ChatTemplate(tokenizer)
        template.traits.check(settings.request(()))
        dtype = fitting_dtype(settings, config, device)
        with _bars_in_a_terminal_only():
            # In the type in which they were saved, weights are mapped and not yet read.
            model: Any = transformers.AutoModelForCausalLM.from_pretrained(
                settings.name, dtype="auto" if dtype == "int8" else dtype, **source
            )
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot load {settings.name!r}: {error}") from None
    model.to(device).eval()
    if device.type == "cuda":
        # cuDNN's attention fails on a slice of a mask, and is planned anew for every length.
        torch.backends.cuda.enable_cudnn_sdp(False)
    parameters = model.num_parameters()
    if dtype == "int8":
        quantize(model)
    else:
        dtype = str(model.dtype).removeprefix("torch.")
    layout = layout_of(model)
    if layout:
        pack_linear_layers(model)

    stops = model.generation_config.eos_token_id
    stops = [*stops] if isinstance(stops, list) else [stops]
    # Sampling is the config's alone: a model's own defaults would change it unrecorded.
    model.generation_config = transformers.GenerationConfig()  # type: ignore[no-untyped-call]
    version = ModelVersion(
        settings.name,
        revision=commit or _digest(Path(settings.name)),
        parameters=parameters,
        runtime=f"transformers {transformers.__version__}, torch {torch.__version__}, "
        f"{device.type}, {dtype}",
        template=template.fingerprint,
    )
    context = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    stop_tokens = frozenset(t for t in (*stops, tokenizer.eos_token_id) if t is not None)
    return Loaded(model, layout, tokenizer, template, version, context, stop_tokens)


def within_share(settings: ModelSettings, place: int, threads: int) -> ModelSettings:
    """The workers of a machine take its GPUs in turn, unless the config names one."""
    torch.set_num_threads(threads)
    gpus = torch.cuda.device_count()
    if gpus and _wanted_device(settings) in ("auto", "cuda"):
        return settings.model_copy(update={"device": f"cuda:{place % gpus}"})
    return settings


def _commit_on_the_hub(settings: ModelSettings) -> str | None:
    """The commit that the settings' revision names now. None for a model in a folder.

    A branch can move during a download, so every file is loaded from this one commit.
    """
    if Path(settings.name).is_dir():
        return None
    config_file = cached_file(settings.name, "config.json", revision=settings.revision)
    if config_file is None:
        raise BadInput("it has no config.json. Use a model that was saved by transformers.")
    # The hub's cache keeps each revision in a folder named after its commit.
    return Path(config_file).parent.name


def _digest(folder: Path) -> str:
    """Stands for the revision of a model in a folder: its weights, settings and tokenizer."""
    files = {file for pattern in _FILES_OF_A_MODEL for file in folder.glob(pattern)}
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, files)):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:40]


@contextmanager
def _bars_in_a_terminal_only() -> Iterator[None]:
    bars: Any = logging
    hide = bars.is_progress_bar_enabled() and not sys.stderr.isatty()
    if hide:
        bars.disable_progress_bar()
    try:
        yield
    finally:
        if hide:
            bars.enable_progress_bar()


def _wanted_device(settings: ModelSettings) -> str:
    """Only a CPU runs int8, so a config that asks for it works on a machine with a GPU too."""
    if settings.dtype == "int8" and settings.device == "auto":
        return "cpu"
    return settings.device


def _device(wanted: str) -> torch.device:
    present = {"cuda": torch.cuda.device_count(), "mps": torch.mps.device_count(), "cpu": 1}
    if wanted == "auto":
        return torch.device(next(kind for kind, count in present.items() if count))
    device = torch.device(wanted)
    if (device.index or 0) >= present[device.type]:
        raise BadInput(f'this machine has no device {wanted!r}. Use device = "auto".')
    return device
