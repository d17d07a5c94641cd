import math
import random
from itertools import combinations_with_replacement

import pytest
import treys

from sayso import BadInput
from sayso.sims.poker import equity
from sayso.sims.poker.cards import NAMES
from sayso.sims.poker.ranks import rank_hand, tables
from sayso.sims.poker.reference import FREE, threshold_rule
from sayso.sims.rule import Context

EVALUATOR = treys.Evaluator()
CARDS = [treys.Card.new(name) for name in NAMES]


def assert_ranked_as_by_treys(seven):
    next_board, unsuited, flush = tables()
    row = len(next_board) - 1
    for card in seven[2:]:
        row = next_board[row, card >> 2]
    suits = [sum(1 << (card >> 2) for card in seven if card & 3 == suit) for suit in range(4)]
    by_table = min(unsuited[row, 13 * (seven[0] >> 2) + (seven[1] >> 2)], *flush[suits])
    theirs = [CARDS[card] for card in seven]
    assert by_table == rank_hand(seven) == EVALUATOR.evaluate(theirs[:2], theirs[2:])


def test_every_set_of_seven_ranks_is_ranked_as_by_treys():
    rng, seen = random.Random(0), 0
    for ranks in combinations_with_replacement(range(13), 7):
        if max(map(ranks.count, ranks)) <= 4:
            assert_ranked_as_by_treys(rng.sample([4 * r + i % 4 for i, r in enumerate(ranks)], 7))
            seen += 1
    assert seen == 49_205


def test_every_flush_is_ranked_as_by_treys():
    rng = random.Random(0)
    for mask in range(1 << 13):
        if 5 <= len(suited := [4 * rank for rank in range(13) if mask >> rank & 1]) <= 7:
            others = rng.sample([card for card in range(52) if card & 3], 7 - len(suited))
            assert_ranked_as_by_treys(rng.sample(suited + others, 7))


@pytest.mark.parametrize(
    ("hole", "board", "opponents", "expected", "slack"),
    [
        ("AsAh", "", 1, 0.852037, 0),
        ("AsKs", "", 1, 0.670446, 0),
        ("7s2h", "", 1, 0.345836, 0),
        ("AsAh", "", 3, 0.639, 0.003),
        ("7s2h", "", 3, 0.142, 0.003),
        ("2c3d", "AsKsQsJsTs", 1, 0.5, 0),
        ("AhKd", "Ks9d4c2h7s", 1, 0.90202, 0),
        ("5h4h", "Ah9h2c3d", 1, 0.97489, 0),
    ],
)
def test_known_equities(hole, board, opponents, expected, slack):
    rollouts = 2_000_000
    noise = 4 * math.sqrt(expected * (1 - expected) / rollouts)
    assert equity(hole, board, opponents, rollouts) == pytest.approx(expected, abs=slack or noise)


def test_a_flush_counts_the_same_in_every_suit():
    figures = [equity(f"9{s}8{s}", f"K{s}4{s}2{s}", 2, 400_000) for s in "cdhs"]
    assert max(figures) - min(figures) < 0.003
    assert min(figures) > 0.7


def test_a_tie_among_nine_is_a_ninth():
    assert equity("2c3d", "AsKsQsJsTs", opponents=8) == pytest.approx(1 / 9)


def test_the_figure_depends_on_the_cards_and_the_seed_alone():
    assert (
        equity("AhKd", "2c3c4c") == equity("kd ah", "4c 2c 3c") != equity("AhKd", "2c3c4c", seed=1)
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("AhAh",), "Ah is dealt twice"),
        (("AhKd", "Kd2c3c"), "Kd is dealt twice"),
        (("AhKx",), "not a card"),
        (("Ah",), "two hole cards"),
        (("AhKd", "2c"), "0, 3, 4 or 5"),
        (("AhKd", "", 0), "opponents"),
        (("AhKd", "", 1, 0), "rollouts"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(BadInput, match=message):
        equity(*arguments)


ANY = Context(("fold", "call", "raise"))


@pytest.mark.parametrize(
    ("stated", "odds", "decision"),
    [(0.24, 0.25, "fold"), (0.25, 0.25, "call"), (0.40, 0.35, "call"), (0.41, 0.35, "raise")],
)
def test_the_rule_on_stated_numbers(stated, odds, decision):
    assert threshold_rule().decide({"equity": stated, "pot_odds": odds}, ANY) == decision


def test_the_rule_is_exact_at_every_two_digit_threshold():
    for odds in range(95):
        values = {"equity": (odds + 5) / 100, "pot_odds": odds / 100}
        assert threshold_rule().decide(values, ANY) == "call"


def test_a_raise_that_is_not_legal_becomes_a_call():
    values = {"equity": 0.9, "pot_odds": 0.1}
    assert threshold_rule().decide(values, Context(("fold", "call"))) == "call"


def test_another_threshold_applies_only_with_nothing_to_call():
    rule, free = threshold_rule(0.6), Context(ANY.legal, FREE)
    assert rule.decide({"equity": 0.6, "pot_odds": 0}, free) == "call"
    assert rule.decide({"equity": 0.61, "pot_odds": 0}, free) == "raise"
    assert rule.decide({"equity": 0.3, "pot_odds": 0.1}, ANY) == "raise"
    assert "If equity > 0.6, raise." in rule.wording()
