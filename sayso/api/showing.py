"""Picking steps to read, each with the grounds of its verdicts."""

from collections.abc import Iterator, Sequence

import pandas as pd

from sayso.api.runs import Results
from sayso.core.errors import BadInput, suggest
from sayso.fidelity.columns import rows_of
from sayso.fidelity.records import Step
from sayso.fidelity.verdicts import LINKS


def inconsistent_rows(scores: pd.DataFrame) -> list[int]:
    return scores.index[(scores[list(LINKS)] == "inconsistent").any(axis=1)].tolist()


def find_row(scores: pd.DataFrame, step: str) -> int:
    """`step` is an id, or a row of the table of steps."""
    if step.isdecimal() and int(step) < len(scores):
        return int(step)
    if found := scores.index[scores["id"].str.lower() == step.strip().lower()].tolist():
        return int(found[0])
    if scores.empty:
        raise BadInput("The run has no finished step yet.")
    same_trial = scores["id"][scores["trial"] == step.partition("/")[0]]
    hint = suggest(step, same_trial) if len(same_trial) else f"An id is like {scores['id'][0]!r}."
    raise BadInput(f"There is no step {step!r}. {hint} A row, 0 to {len(scores) - 1}, also serves.")


def explained(
    results: Results, rows: Sequence[int]
) -> Iterator[tuple[Step, list[tuple[str, str]]]]:
    """`rows` is in rising order."""
    steps = enumerate(results.stored.steps(start=rows[0]), rows[0]) if rows else iter(())
    for wanted, row in zip(rows, rows_of(results.scoring.scores.iloc[list(rows)]), strict=True):
        step = next(step for place, step in steps if place == wanted)
        yield step, list(results.experiment.explain(row))
