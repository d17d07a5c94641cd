import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

from sayso import BadInput
from sayso.sims.poker import env

# PettingZoo warns of every dict observation outside its own list of games.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("seats", [2, 4, 9])
def test_pettingzoo_conformance(seats):
    api_test(env(seats), num_cycles=200)
    seed_test(lambda: env(seats))


def test_two_tables_with_one_seed_stepped_in_turn_deal_the_same_cards():
    tables = env(), env()
    for game in tables:
        game.reset(seed=7)
    while not tables[0].terminations["player_0"]:
        for game in tables:
            game.step("call")
    assert tables[0].history() == tables[1].history()
    tables[1].reset(seed=8)
    assert tables[0].history()["actions"][:4] != tables[1].history()["actions"][:4]


def test_a_seat_learns_nothing_of_other_holes_or_the_cards_to_come():
    known = []
    for others, turn in ((["2c2d", "3c3d", "4c4d"], "9s9h"), (["QsQh", "JsJh", "TsTh"], "5s5h")):
        game = env(show_equity=True)
        game.reset(seed=len(known), options={"holes": ["AhKd", *others], "board": "6c7c8d" + turn})
        for _ in range(4):
            game.step("call")
        assert game.agent_selection == "player_0"
        known.append((game.observe("player_0"), game.infos["player_0"]))
    np.testing.assert_equal(known[0][0], known[1][0])
    assert known[0][1] == known[1][1]
    assert known[0][1]["view"].board == "6c7c8d"


def test_equity_is_hidden_unless_shown():
    for shown in (False, True):
        game = env(show_equity=shown)
        game.reset(seed=0)
        assert ("equity" in game.last()[4]["text"].lower()) is shown


def test_the_mask_allows_exactly_the_actions_that_are_played_as_asked():
    game, rng, masked = env(stacks=[30, 1000, 45, 200]), np.random.default_rng(0), 0
    for seed in range(50):
        game.reset(seed=seed)
        while not game.terminations[game.agent_selection]:
            mask = game.last()[0]["action_mask"]
            assert [game.interpret(n).substituted is None for n in range(7)] == list(
                map(bool, mask)
            )
            masked += not mask.all()
            game.step(rng.choice(np.flatnonzero(mask)))
        assert sum(game.rewards.values()) == 0
    assert masked


def test_the_render_shows_every_seat():
    game = env(render_mode="ansi")
    game.reset(options={"holes": ["AhKd", "2c2d", "3c3d", "4c4d"]})
    assert all(cards in game.render() for cards in ("Ah Kd", "2c 2d", "3c 3d", "4c 4d"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seats": 10}, "2 to 9 seats"),
        ({"stacks": [1, 2]}, "2 stacks for 4 seats"),
        ({"big_blnd": 3}, "Did you mean 'big_blind'"),
        ({"small_blind": 20}, "more than the big blind"),
    ],
)
def test_a_wrong_table_is_refused(settings, message):
    with pytest.raises(BadInput, match=message):
        env(**settings)
