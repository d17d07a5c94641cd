"""What only a GPU can show. On one, the other tests of local models use it too."""

from dataclasses import replace

import pytest
import torch

from tests.local_models import ask, requests, tiny_model

pytestmark = [
    pytest.mark.model,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device"),
]


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("key_heads", [1, 4])
def test_half_precision_gives_the_probabilities_of_a_cpu(tmp_path, dtype, key_heads):
    """Heads of a real model's size, since torch picks its attention kernel by that."""
    sizes = {"hidden_size": 512, "head_dim": 128, "num_key_value_heads": key_heads}
    tiny_model(tmp_path, "llama", initializer_range=0.05, **sizes)
    asked = [replace(request, max_tokens=1, options=("A", "I", "The")) for request in requests()]
    exact = ask(tmp_path, asked, device="cpu")
    rounded = ask(tmp_path, asked, device="cuda", dtype=dtype)
    for on_gpu, on_cpu in zip(rounded, exact, strict=True):
        assert on_gpu.probabilities == pytest.approx(on_cpu.probabilities, rel=0.15)
