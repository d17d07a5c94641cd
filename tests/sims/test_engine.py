"""Seats are the small blind, the big blind, the first to act and the button."""

import pytest

from sayso import BadInput
from sayso.sims.poker import env
from tests.sims.oracle import compare_many

BOARD = "2c7d9h3s4d"


def table(*actions, holes=None, seats=4, **settings):
    game = env(seats, **settings)
    game.reset(seed=0, options={"holes": holes and holes.split(), "board": BOARD})
    for action in actions:
        assert game.interpret(action).substituted is None
        game.step(action)
    return game


def view(game):
    return game.infos[game.agent_selection]["view"]


def finishing_stacks(game):
    while not game.terminations[game.agent_selection]:
        game.step("call")
    return game.history()["finishing_stacks"]


def test_a_short_stack_may_go_all_in_for_less_than_a_full_raise():
    button = view(table("raise 30", stacks=[1000, 1000, 1000, 35]))
    assert (button.seat, button.min_raise_to, button.max_raise_to) == (3, 35, 35)


def test_a_short_all_in_reopens_the_betting_only_for_seats_yet_to_act():
    game = table("raise 30", "all in", "fold", stacks=[1000, 1000, 1000, 35])
    assert (view(game).seat, view(game).min_raise_to) == (1, 55)
    game.step("call")
    assert (view(game).seat, view(game).to_call, view(game).legal) == (2, 5, ("fold", "call"))


def test_two_short_all_ins_do_not_reopen_the_betting():
    button = view(table("all in", "call", "all in", "call", stacks=[19, 1000, 16, 1000]))
    assert (button.seat, button.to_call, button.legal) == (3, 3, ("fold", "call"))


def test_the_least_raise_is_the_last_raise_again():
    assert view(table("raise 100", "raise 180", small_blind=10, big_blind=20)).min_raise_to == 260


def test_the_big_blind_has_its_option():
    blind = view(table("call", "call", "call"))
    assert (blind.seat, blind.legal, blind.min_raise_to) == (1, ("fold", "check", "raise"), 20)


def test_heads_up_the_button_posts_the_small_blind_and_acts_first_then_last():
    game = table(seats=2)
    assert "Your position: button" in game.infos[game.agent_selection]["text"]
    button = view(game).seat
    assert view(game).bets[button] == 5
    game.step("call")
    game.step("check")
    assert (view(game).street, view(game).seat) == ("flop", 1 - button)


@pytest.mark.parametrize(
    ("stacks", "holes", "actions", "expected"),
    [
        ([100, 200, 300, 400], "AsAh KsKh QsQh JsJh", ["all in"], [400, 300, 200, 100]),
        ([100, 300, 300, 300], "AsAh KsQh KdQc JsTh", ["all in"], [400, 300, 300, 0]),
        (1000, "8s5h AsKh JsTh AdKc", ["fold", "call", "fold"], [995, 1003, 1000, 1002]),
        (1000, "8s5h AsKh AhKd AdKc", ["call", "call", "fold"], [995, 1002, 1002, 1001]),
        (
            [1000, 1000, 1000, 60],
            "8s5h AsKh QsQh JsJh",
            ["raise 500", "call", "fold", "fold"],
            [995, 990, 1075, 0],
        ),
    ],
    ids=["side pots", "a split side pot", "odd chip", "two odd chips", "uncalled bet"],
)
def test_payouts(stacks, holes, actions, expected):
    assert finishing_stacks(table(*actions, holes=holes, stacks=stacks)) == expected


def test_folding_is_legal_when_checking_is_free():
    assert view(table("call", "call", "call", "fold")).in_hand == (True, False, True, True)


def test_antes_go_into_the_pot():
    assert view(table(ante=2)).pot == 23


def test_pot_odds_count_only_what_the_seat_can_pay_and_win():
    button = view(table("raise 500", stacks=[1000, 1000, 1000, 60]))
    assert (button.to_call, button.pot, button.pot_odds) == (60, 75, 60 / 135)


@pytest.mark.parametrize(
    ("action", "played", "amount", "fault"),
    [
        ({"action": "RAISE", "amount": "60"}, "raise", 60, None),
        ({"action": "bet"}, "raise", 20, None),
        ("raise 5", "raise", 20, None),
        ("raise to 1e9", "raise", 1000, None),
        ("all-in", "raise", 1000, None),
        ({"action": "raise", "amount": float("nan")}, "raise", 20, None),
        (4, "raise", 35, None),
        ("check", "fold", None, "illegal action"),
        ("dance", "fold", None, "unreadable action"),
        (None, "fold", None, "unreadable action"),
        (99, "fold", None, "unreadable action"),
    ],
)
def test_any_action_becomes_a_legal_move(action, played, amount, fault):
    move = table().interpret(action)
    assert (move.action, move.amount, move.substituted) == (played, amount, fault)


def test_the_substitute_is_a_check_where_that_is_free():
    move = table("call", "call", "call").interpret("dance")
    assert (move.action, move.substituted) == ("call", "unreadable action")


def test_a_duplicate_card_is_refused():
    with pytest.raises(BadInput, match="2c is dealt twice"):
        table(holes="2cAh KsKh QsQh JsJh")


def test_random_hands_equal_pokerkit_at_every_step():
    seen = compare_many(400)
    assert seen["hands"] == 400
    assert seen["with side pots"] > 120
    assert seen["with odd chips spread"] > 0
