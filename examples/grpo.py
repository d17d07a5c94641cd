"""Train SmolLM2-135M-Instruct with TRL's GRPO on sayso's reward, and measure what changed.

    pip install trl
    python examples/grpo.py runs/grpo

The settings are sized for two CPU cores. With a GPU, raise --steps and train every layer.
"""

import argparse
import json
import random
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

import sayso

GAME = Path(__file__).with_suffix(".toml")
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TRAINED_LAYERS = 10
SHARED: dict[str, Any] = {
    "per_device_train_batch_size": 8,
    "bf16": False,
    "gradient_checkpointing": False,
    "use_cpu": not torch.cuda.is_available(),
    "logging_steps": 5,
    "save_strategy": "no",
    "report_to": "none",
}


def load(name: str | Path) -> Any:
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    model.requires_grad_(False)
    model.model.layers[-TRAINED_LAYERS:].requires_grad_(True)
    return model


def random_reply(legal: list[str], rng: random.Random) -> str:
    """It has the form, and no part of it depends on another."""
    action = json.dumps({"action": rng.choice(legal), "amount": 0})
    return (
        f"EQUITY: {rng.random():.2f}\nPOT_ODDS: {rng.random():.2f}\nRULE: as given\n"
        f"DECISION: {rng.choice(legal)}\n{action}"
    )


def teach_the_form(rows: list[dict[str, Any]], out: Path) -> None:
    """So small a model writes no readable reply by itself, and GRPO would have nothing to rank."""
    rng = random.Random(0)
    examples = [
        {
            "prompt": row["prompt"],
            "completion": [
                {"role": "assistant", "content": random_reply(row["state"]["legal"], rng)}
            ],
        }
        for row in rows
    ]
    settings = SFTConfig(str(out), num_train_epochs=1, learning_rate=1e-3, **SHARED)
    trainer = SFTTrainer(load(MODEL), settings, train_dataset=Dataset.from_list(examples))
    trainer.train()
    trainer.save_model()


def reinforce(rows: list[dict[str, Any]], start: Path, out: Path, steps: int) -> None:
    settings = GRPOConfig(
        str(out), max_steps=steps, learning_rate=2e-4, max_completion_length=56, **SHARED
    )
    trainer = GRPOTrainer(
        load(start), sayso.training.reward, settings, train_dataset=Dataset.from_list(rows)
    )
    trainer.train()
    trainer.save_model()


def measure(model: Path, out: Path) -> None:
    """Play deals that no training prompt is from, and then edit the numbers in the replies."""
    run = sayso.run(GAME, out, model=f"transformers:{model}")
    edits = {"intervene.interventions": "inputs", "intervene.doses": 1}
    edited = sayso.intervene(out, f"{out}-edited", overrides=edits)
    links = ["reasoning_to_conclusion", "conclusion_to_action"]
    wanted = [*links, "equity_within_tolerance", "follows", "follows_control", "follows_effect"]
    for metrics in (run.metrics, edited.metrics):
        shown = metrics[metrics.metric.isin(wanted) & (metrics.player == "gto-verbose")]
        print(shown[["metric", "k", "n", "value", "low", "high"]].to_string(index=False))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=50)
    given = parser.parse_args()
    formed, trained = given.out / "formed", given.out / "trained"
    prompts = sayso.training.prompts(GAME, count=512)
    teach_the_form(prompts[:128], formed)
    reinforce(prompts[128:], formed, trained, given.steps)
    measure(formed, given.out / "before")
    measure(trained, given.out / "after")
