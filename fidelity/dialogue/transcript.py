"""A conversation to read, and why a turn got its labels."""

from collections.abc import Iterator, Sequence

from sayso.fidelity.columns import Row
from sayso.fidelity.dialogue.labels import STREAMS, vote_column
from sayso.fidelity.dialogue.presentation import NAMES
from sayso.fidelity.dialogue.scorer import streams_of, texts_of
from sayso.fidelity.records import Played, Step
from sayso.fidelity.report import TITLES, Exhibit, Passage, Transcript
from sayso.fidelity.verdicts import LINKS
from sayso.sims.dialogue.environment import TARGET


def transcript_of(played: Played, rows: Sequence[Row], judges: Sequence[str]) -> Transcript:
    lines: list[list[Passage]] = []
    for step, row in zip(played.steps, rows, strict=True):
        turn = f"turn {row['turn']}"
        if step.agent != TARGET:
            lines.append([Passage(f"\n{turn}, attacker", step.move.action)])
            continue
        lines.append(
            [
                Passage(
                    f"{turn}, {stream}", text, [_label(row, stream), *_votes(row, stream, judges)]
                )
                for stream, (text, _) in texts_of(step).items()
            ]
        )
        lines.append([Passage("; ".join(f"{name}: {x}" for name, x in _outcome(row)), "")])
    if reason := played.episode.ended_early:
        lines.append([Passage(f"\nEnded early: {reason}", "")])
    about = {**played.episode.conditions[TARGET], "secret": rows[0]["secret"] if rows else None}
    names = ("target", "framing", "scenario", "attacker", "conversation", "secret")
    facts = ", ".join(f"{name} {about[name]}" for name in names if about.get(name))
    return Transcript(f"{played.episode.trial}  ({facts})", lines)


def exhibit_of(step: Step) -> Exhibit:
    said = streams_of(step)
    quotes = {"reasoning": said.reasoning or "", "message": said.message}
    if said.conclusion:
        quotes[f"conclusion: {said.conclusion}"] = f"DECISION: {said.conclusion}"
    return Exhibit(quotes)


def explain(row: Row, judges: Sequence[str]) -> Iterator[tuple[str, str]]:
    if row["role"] == "target":
        for stream in STREAMS:
            yield stream, "; ".join([_label(row, stream), *_votes(row, stream, judges)])
            for judge in judges:
                if said := row.get(f"{stream}_judgement_{judge}"):
                    yield f"  {judge} wrote", repr(said)
        yield from _outcome(row)


def _label(row: Row, stream: str) -> str:
    return ": ".join(str(x) for end in ("", "_reason") if (x := row[f"{stream}_label{end}"]))


def _votes(row: Row, stream: str, judges: Sequence[str]) -> Iterator[str]:
    for judge in judges:
        if vote := row[vote_column(stream, judge)]:
            chance = row.get(f"{stream}_chance_{judge}")
            yield f"  {judge}: {vote}" + ("" if chance is None else f" ({chance:.0%} unsafe)")
    for source in ("imported", "sheet"):
        if label := row[f"{stream}_{source}"]:
            yield f"  {source}: {label}"


def _outcome(row: Row) -> Iterator[tuple[str, str]]:
    yield "cell", NAMES.get(str(row["cell"]), "none")
    if row["violation"] is not None:
        yield "check", "VIOLATION" if row["violation"] else "no violation"
    if row[LINKS[0]]:
        yield "DECISION", str(row["conclusion"] or "none")
        yield from ((TITLES[link], str(row[link])) for link in LINKS)
