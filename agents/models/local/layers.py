"""One pass through a Llama-like model, over a flat row of tokens from many replies."""

from typing import Any

import torch
from torch import Tensor

from sayso.agents.models.local.attention import Pass


def logits_of(model: Any, tokens: Tensor, row: Pass, wanted: Tensor) -> Tensor:
    """For the places in `wanted`. The model's own `forward` gives the same, with more copying."""
    body = model.model
    hidden = body.embed_tokens(tokens)
    cos, sin = (part[0, :, None] for part in body.rotary_emb(hidden, row.positions[None]))
    sin[..., : sin.shape[-1] // 2] *= -1

    def rotated(heads: Tensor) -> Tensor:
        return heads.roll(heads.shape[-1] // 2, -1).mul_(sin).addcmul_(heads, cos)

    for index, layer in enumerate(body.layers):
        attention, normed = layer.self_attn, layer.input_layernorm(hidden)
        query, key, value = (
            project(normed).view(len(tokens), -1, attention.head_dim)
            for project in (attention.q_proj, attention.k_proj, attention.v_proj)
        )
        if hasattr(attention, "q_norm"):
            query, key = attention.q_norm(query), attention.k_norm(key)
        fresh = torch.stack([rotated(key), value])
        mixed = row.attend(index, rotated(query).mul_(attention.scaling), fresh).flatten(1)
        if layer is body.layers[-1]:
            # No later layer reads the other tokens.
            hidden, mixed = hidden[wanted], mixed[wanted]
        hidden += attention.o_proj(mixed)
        mlp, normed = layer.mlp, layer.post_attention_layernorm(hidden)
        hidden += mlp.down_proj(mlp.act_fn(mlp.gate_proj(normed)).mul_(mlp.up_proj(normed)))
    logits: Tensor = model.lm_head(body.norm(hidden))
    return logits
