"""Tiny random models of any family, and ways to ask a local model."""

import asyncio
import json
import zlib
from pathlib import Path

import llguidance.hf
import torch
import transformers

from sayso.agents.models.backends import open_backend
from sayso.agents.models.base import Message, Request
from sayso.agents.models.settings import ModelSettings

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMOLLM3, GRANITE = "HuggingFaceTB/SmolLM3-3B", "ibm-granite/granite-3.3-2b-instruct"
QUESTIONS = ["Name a colour.", "Name a colour that is dark.", "Count to nine.", "Hi", "Why? " * 70]
QUESTIONS += [QUESTIONS[0], "Name a town, and say what it is known for."]

_build_tokenizer = transformers.AutoTokenizer.from_pretrained
_build_vocabulary = llguidance.hf.from_tokenizer
_built = {}


def settings(name, **more):
    return ModelSettings(provider="transformers", name=str(name), **more)


def requests(temperature=0.0, **more):
    return [
        Request((Message("user", text),), seed, temperature, 1.0, max_tokens=6 + 3 * seed, **more)
        for seed, text in enumerate(QUESTIONS)
    ]


def ask(name, asked, **more):
    async def all_at_once():
        backend = open_backend(settings(name, **more))
        try:
            return await asyncio.gather(*map(backend.generate, asked))
        finally:
            await backend.close()

    return asyncio.run(all_at_once())


def by_generate(name, asked):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    for request in asked:
        chat = [{"role": "user", "content": request.messages[0].content}]
        prompt = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt"
        )
        tokens = model.generate(**prompt, do_sample=False, max_new_tokens=request.max_tokens)
        reply = tokens[0, prompt["input_ids"].shape[1] :].tolist()
        yield tokenizer.decode([token for token in reply if token != tokenizer.eos_token_id])


def tiny_model(folder, family, template_end="", tokenizer_of=SMALLEST, **more):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_of)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    if family not in ("gpt2", "bloom"):
        sizes |= {"intermediate_size": 64, "num_key_value_heads": 2, "head_dim": 8}
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        bos_token_id=None,
        pad_token_id=0,
        eos_token_id=tokenizer.eos_token_id,
        # Large weights, so that a wrong position or key changes the reply.
        **{"initializer_range": 0.5, "max_position_embeddings": 512, **sizes, **more},
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    with Path(folder, "chat_template.jinja").open("a") as template:
        template.write(template_end)
    return model


def reuse_tokenizers(monkeypatch):
    """Building a tokenizer, and a grammar's index of it, is most of a tiny model's test."""
    monkeypatch.setattr(transformers.AutoTokenizer, "from_pretrained", _tokenizer)
    monkeypatch.setattr(llguidance.hf, "from_tokenizer", _vocabulary)


def _tokenizer(name, **source):
    """Folders share a tokenizer if its files are equal. The family can pick its class."""
    key = str(name)
    if Path(name, "tokenizer.json").exists():
        family = json.loads(Path(name, "config.json").read_text())["model_type"]
        files = [*sorted(Path(name).glob("tokenizer*")), *Path(name).glob("chat_template*")]
        key = (family, *(zlib.crc32(file.read_bytes()) for file in files))
    if key not in _built:
        _built[key] = _build_tokenizer(name, **source)
    return _built[key]


def _vocabulary(tokenizer, size, stop_tokens):
    key = (id(tokenizer), size, *stop_tokens)
    if key not in _built:
        _built[key] = _build_vocabulary(tokenizer, size, stop_tokens)
    return _built[key]
