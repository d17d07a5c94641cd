from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from sayso.agents.models.base import Message, Request, Steering
from tests.local_models import ask, tiny_model

pytestmark = pytest.mark.model


def by_hand(model, tokenizer, request):
    """Greedy decoding with no cache and no batch."""
    chat = [{"role": each.role, "content": each.content} for each in request.messages]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
    tokens = list(prompt)

    def push(block, inputs):
        if request.steering:
            inputs[0][:, len(prompt) - 1 :] += torch.tensor(request.steering.vector)

    blocks = getattr(model.base_model, "layers", None) or model.base_model.h
    with blocks[1].register_forward_pre_hook(push), torch.no_grad():
        for _ in range(request.max_tokens):
            tokens.append(int(model(torch.tensor([tokens])).logits[0, -1].argmax()))
    return tokenizer.decode(tokens[len(prompt) :], clean_up_tokenization_spaces=False)


@pytest.mark.parametrize("family", ["llama", "bloom"], ids=["in slots", "padded"])
@pytest.mark.parametrize("concurrency", [2, 16])
def test_each_reply_of_a_batch_gets_its_own_vector_and_no_other(tmp_path, family, concurrency):
    model = tiny_model(tmp_path, family)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    vector = 30 * np.random.default_rng(0).standard_normal(32)
    plain = Request((Message("system", "Be brief."), Message("user", "Hi")), 0, 0.0, 1.0, 8)
    pushes = [Steering(1, tuple((strength * vector).tolist())) for strength in (1, -1, 0)]
    asked = [replace(plain, steering=each) for each in (*pushes, None, pushes[0], None)]
    asked = [replace(each, max_tokens=8 + place % 2 * 20) for place, each in enumerate(asked)]
    replies = [reply.raw for reply in ask(tmp_path, asked, concurrency=concurrency)]
    assert replies == [by_hand(model, tokenizer, each) for each in asked]
    assert replies[3].startswith(replies[2])
    assert len({reply[:12] for reply in replies}) == 3
