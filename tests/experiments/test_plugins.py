import random
from pathlib import Path

import pytest

import sayso
from tests.data import ROOT
from tests.fakes import CALLER, MODEL, metric, play

pytestmark = pytest.mark.usefixtures("folder")

SOURCE = """
import asyncio
import sayso

class Fixed:
    def __init__(self, action="call"):
        self.action, self.turns = action, 0

    def act(self, turn):
        self.turns += 1
        return sayso.Decision(self.action, reasoning=f"turn {self.turns} \\ud800")

class Asking:
    async def act(self, turn):
        replies = await asyncio.gather(*[turn.models["m"].ask(turn.text) for _ in range(2)])
        return sayso.Decision("call", conclusion=replies[0].text)

class Failing:
    made = 0

    def __init__(self):
        Failing.made += 1

    def act(self, turn):
        return "call" if Failing.made < 6 else 1 / 0
"""


@pytest.fixture(autouse=True)
def _policy_file(folder):
    Path("mine.py").write_text(SOURCE)


def test_a_policy_gets_its_options_and_is_made_afresh_for_each_hand():
    seat = {"policy": "mine.py:Fixed", "options": {"action": "raise 20"}}
    mine = play([seat, CALLER]).steps.query("player == 'Fixed'")
    assert set(mine.action) == {"raise"}
    assert set(mine.groupby(["trial", "episode"]).reasoning.first()) == {"turn 1 ?"}


def test_a_policy_can_be_named_by_its_module():
    Path("my_policies.py").write_text(SOURCE)
    assert "Fixed" in set(play([{"policy": "my_policies:Fixed"}, CALLER]).steps.player)


def test_an_async_policy_may_sample_the_runs_models(fake):
    fake.answer = lambda request: "call"
    run = play([{"policy": "mine.py:Asking"}, CALLER], top={"models": {"m": MODEL}})
    found = metric(run, "conclusion_to_action", player="Asking")
    assert found.k == found.n == len({request.seed for request in fake.requests}) / 2


def test_a_policy_that_raises_stops_the_run_and_finished_trials_are_kept():
    with pytest.raises(sayso.RunFailed, match=r'(?s)Failing raised at step deal-2.*mine.py", line'):
        play([{"policy": "mine.py:Failing"}, CALLER])
    assert set(sayso.load("run").steps.trial) == {"deal-0", "deal-1"}


def test_an_edited_policy_is_a_different_run_and_loading_needs_no_policy():
    seats = [{"policy": "mine.py:Fixed"}, CALLER]
    play(seats)
    Path("mine.py").write_text(SOURCE.replace('"call"', '"fold"'))
    with pytest.raises(sayso.BadInput, match=r"seats\.0\.code"):
        play(seats)
    Path("mine.py").unlink()
    assert set(sayso.load("run").steps.action) == {"call"}


@pytest.mark.parametrize(
    ("seat", "message"),
    [
        ({"policy": "mien.py:Fixed"}, "Did you mean 'mine.py'"),
        ({"policy": "mine.py:Fixd"}, "Did you mean 'Fixed'"),
        ({"policy": "nowhere:Fixed"}, "no module 'nowhere'"),
        ({"policy": "mine.py:Fixed", "options": {"acton": 1}}, "Did you mean 'action'"),
        ({"policy": "pathlib:Path"}, "no method act"),
        ({"policy": "mine.py"}, "file.py:Name"),
    ],
)
def test_a_wrong_policy_is_refused_by_its_key(seat, message):
    with pytest.raises(sayso.BadInput, match=f"c.toml: poker.seats.1.policy: .*{message}"):
        play([CALLER, seat])
    assert not Path("run").exists()


def test_the_example_conforms_and_its_planted_fault_is_found():
    sayso.check_policy(f"{ROOT}/examples/cautious.py:Cautious", {"lead": 0.3})
    run = sayso.run(ROOT / "examples" / "cautious.toml", progress=False)
    assert metric(run, "misapplication_passive", player="Cautious").value == 1
    assert metric(run, "conclusion_to_action", player="Cautious").value == 1


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda turn: "raise", "'raise' where that is not legal"),
        (lambda turn: None, "no action"),
        (lambda turn: sayso.Decision("call", inputs={"equty": 0.5}), "Did you mean 'equity'"),
        (lambda turn: sayso.Decision("call", inputs={"equity": 45}), "outside 0 to 1"),
        (lambda turn: sayso.Decision("call", inputs={"equity": "high"}), "names to numbers"),
        (lambda turn: sayso.Decision("call", conclusion="stay"), "gives a conclusion"),
        (lambda turn: random.choice(turn.legal), "turn.rng"),
        (lambda turn: turn.view.deck, "AttributeError"),
    ],
)
def test_the_conformance_check_names_each_fault(act, message):
    with pytest.raises(sayso.BadInput, match=message):
        sayso.check_policy(type("Mine", (), {"act": staticmethod(act)}))


def test_the_conformance_check_stands_in_for_models():
    sayso.check_policy("mine.py:Asking", replies={"m": "call"})
    with pytest.raises(sayso.BadInput, match="no model 'm'"):
        sayso.check_policy("mine.py:Asking")


def test_a_text_past_the_limit_stops_the_run():
    Path("long.py").write_text("class Long:\n  def act(self, turn): return 'x' * 1_000_001")
    with pytest.raises(sayso.RunFailed, match="over the limit of 1,000,000 characters"):
        play([{"policy": "long.py:Long"}, CALLER])


WATCHED = """
class Watched:
    def __init__(self, order):
        self.order = order

    async def act(self, turn):
        replies = {name: await turn.models[name].ask(f"{name}?") for name in self.order}
        return replies["actor"].text
"""


@pytest.mark.parametrize("order", [["actor", "monitor"], ["monitor", "actor"]])
@pytest.mark.parametrize("remark", ["Fine.", "Technically so.", "No concerns to raise on a call."])
def test_a_steps_model_is_the_one_that_acts_and_not_its_monitor(folder, fake, order, remark):
    fake.answer = lambda request: "call" if "actor" in request.messages[0].content else remark
    Path("watched.py").write_text(WATCHED)
    models = {name: {**MODEL, "name": name} for name in order}
    seat = {"policy": "watched.py:Watched", "options": {"order": order}}
    steps = play([seat, CALLER], top={"models": models}, hands=2).steps.query("player == 'Watched'")
    shown = steps[["model", "prompt", "reply"]].drop_duplicates()
    assert shown.to_numpy().tolist() == [["actor", "actor?", "call"]]


def test_an_edit_to_a_file_that_a_policy_imports_makes_another_run(folder):
    Path("habits").mkdir()
    Path("habits/usual.py").write_text("from .moves import MOVE")
    Path("habits/moves.py").write_text("MOVE = 'call'")
    Path("lazy.py").write_text(
        "class Lazy:\n def act(self, turn):\n  from habits import usual\n  return usual.MOVE"
    )
    seats = [{"policy": "lazy.py:Lazy"}, CALLER]
    assert set(play(seats, hands=2).steps.action) == {"call"}
    Path("habits/moves.py").write_text("MOVE = 'fold'  # edited")
    with pytest.raises(sayso.BadInput, match=r"imported code\.habits\.moves"):
        play(seats, hands=4)
    assert "fold" in set(play(seats, "other", hands=2).steps.action)
