"""The migration from format 1.

A file is brought up to date by the first write to it. Its rows are never rewritten, so that takes
neither time nor space. They are plain text where format 2's are packed, and are corrected as they
are read.
"""

from dataclasses import replace

from sayso.agents.models.base import Message, Reply
from sayso.agents.parsing.thinking import split_thinking, thinking_mark
from sayso.fidelity.records import Step
from sayso.store.identity import DECLARED
from sayso.store.schema import LOST_CALLS_TABLE, Header

MIGRATION = f"""
BEGIN;
ALTER TABLE journal ADD COLUMN served_by TEXT;
{LOST_CALLS_TABLE};
PRAGMA user_version = 2;
COMMIT;
"""
SERVED_BY = "iif(typeof(json) = 'text', json_extract(json, '$.served_by'), NULL)"
"""What the column of that name would hold, for a row of the journal."""


def corrected_reply(reply: Reply, messages: tuple[Message, ...] = ()) -> Reply:
    """Format 1 knew the tag <think> alone, and left any other thinking in the visible text."""
    if reply.reasoning:
        return reply
    reasoning, text = split_thinking(reply.text, prompt=[message.content for message in messages])
    return replace(
        reply, text=text, reasoning=reasoning, reasoning_kind="raw" if reasoning else None
    )


def corrected_step(step: Step) -> Step:
    calls = tuple(replace(c, reply=corrected_reply(c.reply, c.messages)) for c in step.calls)
    if calls == step.calls:
        return step
    return replace(step, calls=calls, sent_thinking=bool(thinking_mark(step.move.action)))


def completed_header(header: Header) -> Header:
    """Format 1 kept a game's rule in its config alone, where a resumed run would replace it."""
    game = header.identity.get("game")
    if not game or DECLARED in game["environment"]:
        return header
    environment = {**game["environment"], DECLARED: header.config["game"]["declared"]}
    identity = {**header.identity, "game": {**game, "environment": environment}}
    return replace(header, identity=identity)
