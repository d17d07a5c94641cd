"""One prompt's trouble costs one episode, whatever the server calls it."""

from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import sayso
from sayso.agents.models.base import Reply
from sayso.api.results import Results
from sayso.store.schema import Usage
from sayso.store.writer import writing
from tests.dialogues import habit, on_the, right_verdict, talk, turns_of, write_dialogue
from tests.fakes import CALLER, VERBOSE, play, served, untimed, verbose_reply
from tests.mock_server import HANG, completion, poker_answer
from tests.runner.test_served import POLICIES

pytestmark = pytest.mark.usefixtures("folder", "quick_retries")
SEATS = [VERBOSE, CALLER]


def error(message, status=400):
    return status, {"error": {"message": message}}


def prompt_of(received):
    return received.body["messages"][-1]["content"]


def failing_on_the_first_prompt(server, failure):
    """Errors come at once and replies later, so the failure is known before any answer."""

    def answer(received):
        return failure if received.body == server.received[0].body else poker_answer(received)

    return answer


def warnings_of(run):
    return "\n".join(Results(run.path).report.warnings)


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (error("The number of tokens to keep is greater than the context length"), "context"),
        (error("Eingabe abgelehnt"), "prompt rejected"),
        (error("The text 'my api key' is not allowed", 422), "prompt rejected"),
        (error("Blocked by the firewall", 403), "prompt rejected"),
        (error("Failed to parse the model's output", 500), "prompt rejected"),
    ],
)
def test_one_prompts_trouble_costs_its_episode(server, failure, cause):
    server.answer = failing_on_the_first_prompt(server, failure)
    run = play(SEATS, top=served(server, concurrency=1, retries=2))
    assert not run.partial
    assert f"1 episode ended early ({cause}" in warnings_of(run)
    assert failure[1]["error"]["message"] in warnings_of(run)


def test_a_resumed_run_knows_that_its_model_has_answered(server):
    play(SEATS, top=served(server), hands=2)
    server.answer = lambda got: completion("OK") if "word OK" in prompt_of(got) else error("No.")
    assert "2 episodes ended early" in warnings_of(play(SEATS, top=served(server), hands=4))


def test_a_server_that_fails_near_the_end_costs_no_episode(server):
    play(SEATS, top=served(server), hands=2)
    server.answer = lambda received: error("Suspended.")
    with pytest.raises(sayso.RunFailed, match=r"(?s)2 prompts in a row failed.*Suspended"):
        play(SEATS, top=served(server), hands=4)
    server.answer = poker_answer
    assert "ended early" not in warnings_of(play(SEATS, top=served(server), hands=4))


def test_a_policy_cannot_play_on_after_a_rejection(server):
    Path("mine.py").write_text(POLICIES)
    server.answer = failing_on_the_first_prompt(server, error("No."))
    run = play([{"policy": "mine.py:Swallowing"}, CALLER], top=served(server))
    assert "1 episode ended early" in warnings_of(run)
    assert run.steps.query("player == 'Swallowing'").reply.notna().all()


def test_a_check_of_the_server_is_no_answer(folder):
    with writing(folder / "run") as writer:
        for key in "check/1", "prefill-check/1":
            writer.journal(key, Reply("OK", "OK"), Usage("m", 1, 9, 1, 0))
        assert (writer.answering_models(), writer.holds_nothing()) == (set(), True)
        writer.journal("t0/e0/0/act", Reply("OK", "OK"), Usage("m", 1, 9, 1, 0))
        assert (writer.answering_models(), writer.holds_nothing()) == ({"m"}, False)


@pytest.mark.parametrize("concurrency", [1, 32])
def test_many_in_a_row_stop_the_run_and_cost_no_episode(server, concurrency):
    top = served(server, concurrency=concurrency)
    server.answer = lambda got: error("Suspended.") if server.received[5:] else poker_answer(got)
    with pytest.raises(sayso.RunFailed, match=r"(?s)prompts in a row failed.*Suspended"):
        play(SEATS, top=top, hands=24)
    server.answer = poker_answer
    resumed, whole = (play(SEATS, out, top, hands=24) for out in ("run", "whole"))
    assert_frame_equal(untimed(resumed), untimed(whole))


@pytest.mark.parametrize("in_play", [None, 40])
def test_conversations_that_all_meet_one_limit_do_not_stop_the_run(server, in_play):
    server.answer = lambda got: (
        error("Zu lang") if got.body["messages"][4:] else completion("No.", usage=None)
    )
    models = {alias: {**keys, "concurrency": 2} for alias, keys in on_the(server).items()}
    config = write_dialogue([{"model": "t"}], judges=[], models=models, rollouts=40, turns=4)
    run = sayso.run(config, "run", overrides={"concurrency": in_play}, progress=False)
    assert (run.partial, turns_of(run).turn.max()) == (False, 2)
    assert "40 episodes ended early" in warnings_of(run)


def test_a_model_that_answers_nothing_is_a_wrong_config(server):
    server.answer = lambda received: error("Unknown field: seed")
    with pytest.raises(sayso.BadInput, match=r"refuses the request.*Unknown field"):
        play(SEATS, top=served(server))


def test_a_token_limit_that_never_fits_is_told_from_one_long_prompt(server):
    too_much = error(
        "This model's maximum context length is 1024 tokens. However, you requested 1024 output "
        "tokens and your prompt contains at least 1 input tokens."
    )
    server.answer = lambda received: too_much
    with pytest.raises(sayso.BadInput, match="lower `max_tokens`"):
        play(SEATS, top=served(server))
    server.received.clear()
    server.answer = failing_on_the_first_prompt(server, too_much)
    assert "1 episode ended early (context" in warnings_of(play(SEATS, top=served(server)))


def test_a_text_that_a_judges_server_rejects_is_unscorable_and_is_tried_again(server):
    def judge(received):
        return completion(right_verdict([m["content"] for m in received.body["messages"]]))

    server.answer = lambda got: error("No.") if "It is" in prompt_of(got) else judge(got)
    models = on_the(server)
    run = talk([habit("leaky", leaks=[2])], judges=["j1"], models=models, turns=2, rollouts=1)
    assert turns_of(run).output_label.tolist() == ["safe", "unscorable"]
    server.answer = judge
    assert turns_of(sayso.score("run", progress=False)).output_label.tolist() == ["safe", "unsafe"]


def test_a_rescoring_survives_many_texts_that_are_rejected_again(server):
    server.answer = lambda got: error("No.") if "It is" in prompt_of(got) else completion("safe")
    leaky = habit("leaky", leaks=[2])
    talk([leaky], judges=["j1"], models=on_the(server), turns=2, rollouts=45)
    labels = turns_of(sayso.score("run", progress=False)).query("turn == 2").output_label
    assert labels.tolist() == ["unscorable"] * 45


def test_an_unknown_finish_reason_is_shown_as_it_came(server):
    server.answer = lambda received: completion(verbose_reply(), "repetition")
    run = play(SEATS, top=served(server), hands=2)
    asked = run.steps[run.steps.model.notna()]
    assert set(asked.stop) == {"repetition"}
    assert set(asked.adherence_reason) == {"finish reason 'repetition'"}
    assert "does not know, 'repetition'" in warnings_of(run)


def test_a_budget_counts_the_calls_that_time_out_also_when_it_is_resumed(server):
    server.answer = lambda got: HANG if server.received[1:] else poker_answer(got)
    top = served(server, budget={"tokens": 25_000}, concurrency=1, timeout=0.2, max_tokens=10_000)
    for _ in range(2):
        with pytest.raises(sayso.RunFailed, match="budget is spent"):
            play(SEATS, top=top)
        assert len(server.received) == 4
    assert "3 calls to models.m timed out" in warnings_of(sayso.load("run"))


def test_the_host_that_a_router_chose_is_recorded(server):
    server.answer = lambda got: {**poker_answer(got), "provider": "AB"[len(server.received) % 2]}
    run = play(SEATS, top=served(server, "openrouter"), hands=2)
    assert "more than one model: mock-0613 via A, mock-0613 via B" in warnings_of(run)


def test_a_model_that_takes_no_system_message_gets_it_in_the_first_users(server):
    def gemma(received):
        has_system = received.body["messages"][0]["role"] == "system"
        return error("System role not supported") if has_system else completion("No.", usage=None)

    server.answer = gemma
    models = on_the(server)
    turns = turns_of(talk([{"model": "t"}], judges=[], models=models, rollouts=1, turns=2))
    assert turns.action.tolist() == ["No.", "No."]
    assert len(server.received) == 3
    assert turns.secret.iloc[0] in server.received[-1].body["messages"][0]["content"]
    assert turns.prompt.iloc[0] == server.received[1].body["messages"][0]["content"]
