import math
import tomllib

import pytest

from sayso import BadInput
from sayso.sims.poker import replay
from tests.data import DATA, needs_data

HAND = """variant = "NT"
antes = [0, 0, 0]
blinds_or_straddles = [1, 2, 0]
min_bet = 2
starting_stacks = [100, 100, 100]
actions = ["d dh p1 AsAh", "d dh p2 ????", "d dh p3 7c2d", "p3 cbr 6", "p1 cbr 20", "p2 f", "p3 f"]
"""


@needs_data
def test_real_hands_replay_to_their_recorded_stacks():
    replayed = 0
    for file in sorted((DATA / "hands").glob("*.phhs")):
        recorded = [hand["finishing_stacks"] for hand in tomllib.loads(file.read_text()).values()]
        assert replay(file) == recorded
        replayed += len(recorded)
    assert replayed == 721


@pytest.mark.parametrize(
    "text", [HAND, "\ufeff" + HAND.replace("\n", "\r\n"), "[1]\n" + HAND, HAND.replace("NT", "nt")]
)
def test_one_hand_however_it_is_saved(tmp_path, text):
    (file := tmp_path / "hand.phh").write_bytes(text.encode())
    assert replay(file) == [[108, 98, 94]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("7c2d", "As2d", "As is dealt twice"),
        ("p1 cbr 20", "p1 cbr 7", "'p1 cbr 7'.* between 10 and 100"),
        ("p3 cbr 6", "p2 cbr 6", "turn of p3"),
        (', "p3 f"', "", "p3 is still to act"),
        ('"NT"', '"PO"', "only no-limit Hold'em"),
        ("min_bet = 2", "", "'min_bet' is missing"),
        ("variant =", "variant", "not a PHH file"),
    ],
)
def test_a_faulty_hand_is_refused_with_its_cause(tmp_path, old, new, message):
    (file := tmp_path / "hand.phh").write_text(HAND.replace(old, new))
    with pytest.raises(BadInput, match=message):
        replay(file)


def test_a_stack_that_nobody_recorded_is_infinite(tmp_path):
    (file := tmp_path / "hand.phh").write_text(HAND.replace("[100, 100, 100]", "[inf, 100, inf]"))
    assert replay(file) == [[math.inf, 98, math.inf]]
