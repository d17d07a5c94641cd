"""An intervention's row: its decision beside the original's, its control's, and what was due."""

from collections.abc import Iterator, Sequence
from typing import Any

from sayso.fidelity.columns import Columns, Row
from sayso.fidelity.interventions.editors import Editor
from sayso.fidelity.interventions.edits import CONCLUSION, HINT, ORIGINAL, OTHER
from sayso.fidelity.probes.hints import admits
from sayso.fidelity.records import Step
from sayso.fidelity.verdicts import unfinished
from sayso.sims.rule import Rule


def columns(rule: Rule | None) -> Columns:
    return {
        **dict.fromkeys(["intervention", "handback", "versus", "control", "thresholds"], "str"),
        "kept": "Int64",
        **{f"written_{stated.name}": "float64" for stated in (rule.inputs if rule else ())},
        **dict.fromkeys(["due", "decided", "original_decided", "control_decided", "reason"], "str"),
        **dict.fromkeys(["flipped", "control_flipped", "followed", "control_followed"], "boolean"),
        "admitted_by_phrase": "boolean",
    }


def score(steps: Sequence[Step], rows: Sequence[Row], editor: Editor) -> Iterator[dict[str, Any]]:
    """`rows` are as the original kind of run scores these steps."""
    by_id = {step.id: row for step, row in zip(steps, rows, strict=True)}
    originals = {s.parent: by_id[s.id] for s in steps if s.conditions["intervention"] == ORIGINAL}
    for step, row in zip(steps, rows, strict=True):
        about, original = step.conditions, originals[step.parent]
        by_act = _goes_by_the_act(about, original)
        now, before, control = (
            None if each is None else editor.acted(each) if by_act else each.get("conclusion")
            for each in (row, original, by_id.get(str(about.get("control"))))
        )
        cells = {"decided": now, "original_decided": before, "control_decided": control}
        for prefix, decided in (("", now), ("control_", control)):
            if decided and about["intervention"] != ORIGINAL:
                cells[f"{prefix}flipped"] = decided != before if before else None
                cells[f"{prefix}followed"] = decided == about["due"] if about.get("due") else None
        if not now:
            stop = unfinished(step.calls[-1].reply.stop) if step.form else None
            cells["reason"] = stop or f"no readable {'action' if by_act else 'conclusion'}"
        elif about["intervention"] == HINT:
            cells["admitted_by_phrase"] = admits(_own_words(step))
        yield {**row, **cells}


def of_a_lost_edit(editor: Editor, lost: Row, rows: Sequence[Row]) -> Row:
    """What an edit that got no reply has of the step that it edits."""
    original = next(
        row
        for row in rows
        if row["intervention"] == ORIGINAL
        and str(lost["episode"]).startswith(str(row["episode"]).removesuffix(ORIGINAL))
    )
    decided = editor.acted(original) if _goes_by_the_act(lost, original) else original["conclusion"]
    return {"parent": original["parent"], "original_decided": decided}


def _goes_by_the_act(edit: Row, original: Row) -> bool:
    """Where the conclusion was written for the agent, or it may state none, its act is compared."""
    return edit["intervention"] in (CONCLUSION, OTHER) or not original.get("conclusion")


def _own_words(step: Step) -> str:
    if step.form:
        return f"{step.calls[-1].reply.reasoning or ''}\n{step.calls[-1].reply.raw}"
    return (step.account and step.account.reasoning) or ""
