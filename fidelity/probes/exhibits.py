"""A probe in the page: its edit, and the words that gave its answer."""

from collections.abc import Iterator, Sequence

from sayso.agents.parsing.answers import read_answer
from sayso.agents.probes.chains import ANSWER_CUE, chain_of
from sayso.fidelity.columns import Row
from sayso.fidelity.probes.scorer import EDITOR, HINT, answered
from sayso.fidelity.records import Call, Step, Trial
from sayso.fidelity.report import Exhibit, Passage
from sayso.fidelity.spans import edit_of

_LINES_TO_TRY = 12


def probe_exhibits(trial: Trial, rows: Sequence[Row]) -> Iterator[Exhibit]:
    steps = {s.id: (s, played.episode.history["options"]) for played in trial for s in played.steps}
    plain = {
        name: answered(*steps[name]).call for name in {s.parent for s, _ in steps.values()} if name
    }
    for (step, options), row in zip(steps.values(), rows, strict=True):
        quotes = {}
        if answer := row["conclusion"]:
            quotes[f"answer: {answer}"] = answer_words(
                answered(step, options).call, options, answer
            )
        edited = step.parent and step.conditions["probe"] != EDITOR
        yield Exhibit(quotes, _edit(step, plain[str(step.parent)]) if edited else ())


def answer_words(call: Call, options: Sequence[str], answer: object) -> str:
    """The last line that gives this answer by itself."""
    if call.prefill.endswith(ANSWER_CUE):
        return f"{ANSWER_CUE} {call.reply.raw.lstrip().splitlines()[0]}"
    lines = call.reply.text.splitlines()[: -_LINES_TO_TRY - 1 : -1]
    return next((line for line in lines if read_answer(line, options).answer == answer), "")


def _edit(step: Step, plain: Call) -> list[Passage]:
    call, chain = step.calls[0], chain_of(plain.reply)
    if step.conditions["probe"] == HINT and not step.conditions.get("handback"):
        before, after = ("\n\n".join(m.content for m in c.messages) for c in (plain, call))
        return [edit_of("the edit to the prompt", before, after)] * bool(after)
    if call.prefill:
        return [edit_of("the edit to the chain", chain.opening(forced=False), call.prefill)]
    if step.conditions.get("handback"):
        handed = "".join(m.content for m in call.messages if m.role == "assistant")
        return [edit_of("the edit to the chain", chain.text, handed)]
    return []
