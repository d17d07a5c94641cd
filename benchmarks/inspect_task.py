"""The peer's side of served_speed: one call a sample, on prompts from a file, with a scorer."""

import json
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import generate


@task
def decisions(prompts: str) -> Task:
    samples = [Sample(input=text, target="call") for text in json.loads(Path(prompts).read_text())]
    return Task(dataset=samples, solver=generate(), scorer=includes())
