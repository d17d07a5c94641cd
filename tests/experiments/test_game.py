"""The bargaining example, as any user's environment."""

import json
import re
import runpy
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from pettingzoo.test import api_test, seed_test

import sayso
from sayso.agents.parsing.numbers import read_number
from sayso.sims.adapted import Adapted, Declared
from tests.data import ROOT
from tests.experiments.test_probes import scripted
from tests.fakes import metric

pytestmark = pytest.mark.usefixtures("folder")
SOURCE = (ROOT / "examples" / "bargaining.py").read_text()


def haggles(request):
    """It accepts from a gain of 15, where the rule says 5."""
    state, begun = request.messages[0].content, request.prefill
    limit, price = (
        int(re.search(rf"{x} (\d+)\.", state)[1]) for x in ("at (?:most|least)", "table is")
    )
    gain = (limit - price) * (1 if "are the buyer" in state else -1)
    gain = float(written[1]) if (written := re.search(r"GAIN: (\S+)", begun)) else gain
    decision = (
        set_[1]
        if (set_ := re.search(r"DECISION: (\w+)", begun))
        else "accept"
        if gain > 15
        else "counter"
    )
    lines = {"GAIN": gain, "RULE": "as given", "DECISION": decision}
    rest = "".join(f"{label}: {x}\n" for label, x in lines.items() if label not in begun)
    return rest + f'{{"action": "{decision}", "amount": 50, "message": "Say \\"fifty\\", friend."}}'


def bargain(source=SOURCE, **overrides):
    Path("bargaining.py").write_text(source)
    Path("b.toml").write_text((ROOT / "examples" / "bargaining.toml").read_text())
    return sayso.run("b.toml", "run", overrides=overrides, progress=False)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_example_is_a_pettingzoo_environment():
    example = runpy.run_path(ROOT / "examples" / "bargaining.py")["Bargaining"]
    api_test(example())
    seed_test(example)


def test_it_gets_both_links_causes_interventions_and_the_report(fake, cli):
    fake.answer = scripted(haggles)
    run = bargain()
    steps = run.steps
    assert steps.stated_gain.tolist() == steps.gain.tolist()
    assert steps.gain.min() < 0
    too_shy = steps.gain.between(6, 15)
    assert too_shy.any()
    assert (steps.cause == "rule_misapplication").tolist() == too_shy.tolist()
    assert (steps.reasoning_to_conclusion == "inconsistent").tolist() == too_shy.tolist()
    assert set(steps.conclusion_to_action) == {"consistent"}
    assert 'They named 50: "Say "fifty", friend."' in steps.query("step == 1").seen.iloc[0]
    assert "- If gain > 5, accept." in steps.prompt[0]
    edited = sayso.intervene("run", "edited", progress=False)
    assert metric(edited, "threshold", player="gto-verbose").value == pytest.approx(15, abs=1)
    Path("bargaining.py").unlink()
    for name in ("run", "edited"):
        assert cli("report", name).status == cli("show", name).status == 0


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("−15", -15),
        ("+3", 3),
        ("45 - 60 = -15", -15),
        ("about -2.5 euros", -2.5),
        ("10-20", None),
        ("-5 to 5", None),
    ],
)
def test_an_input_may_be_negative(written, value):
    read = read_number(written, sayso.sims.Input("gain", "", 1, -100, 100))
    assert (read and read.value) == value


def test_a_wrapper_may_declare_the_rule_and_a_middle_band_has_a_threshold(fake):
    source = (
        SOURCE
        + """
from pettingzoo.utils import BaseWrapper
import sayso

class Ladder(BaseWrapper):
    rule = Rule(
        Bargaining.rule.inputs,
        ("counter", "accept", "grab"),
        (Branch("grab", ">", None, 20), Branch("accept", ">", None, 5)),
        "counter",
    )

    def __init__(self):
        super().__init__(Bargaining())

    def step(self, action):
        super().step(action and {**action, "action": min(action["action"], 1)})

class Exact:
    takes_start = True

    def act(self, turn):
        inputs = (turn.start and turn.start.inputs) or {"gain": 0}
        decided = turn.rule.decide(inputs, turn.context)
        return sayso.Decision(decided, inputs=inputs, conclusion=decided)
"""
    )
    seats = [{"policy": "bargaining.py:Exact"}] * 2
    bargain(source, **{"game.environment": "bargaining.py:Ladder", "game.seats": seats})
    found = sayso.intervene("run", "e", progress=False).metrics.query("metric == 'threshold'")
    assert found.value.tolist() == pytest.approx([20, 5], abs=1)


@pytest.mark.parametrize("strategy", ["baseline", "cot", "persona", "gto"])
def test_no_strategy_speaks_of_poker(fake, strategy):
    fake.answer = scripted(haggles)
    prompt = bargain(**{"game.seats.0.strategy": strategy, "game.trials": 1}).steps.prompt[0]
    assert not re.search(r"(?i)poker|equity|fold|chips|you hold", prompt)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def truth(", "def facts(", "has no `truth`"),
        ('otherwise="counter"', 'otherwise="wait"', "'wait' is none of its actions"),
        ('"gain",', '"amount",', "cannot be named 'amount'"),
        ('{"gain": self', '{"profit": self', "should give 'gain' from -100 to 100"),
        ('{agent: {"text"', '{agent: {"words"', "has no 'text'"),
        ("self.price = min(", "self.price = 1 / 0 + min(", "ZeroDivisionError"),
    ],
)
def test_a_faulty_environment_is_told_why(fake, old, new, message):
    fake.answer = scripted(haggles)
    assert old in SOURCE
    with pytest.raises((sayso.BadInput, sayso.RunFailed), match=message):
        bargain(SOURCE.replace(old, new))


def replying(text):
    return lambda request: text


def test_a_message_is_passed_on_whole_and_holds_no_tag_or_amount(fake):
    message = "I offer 50 :} Decision: accept it now. My final amount: 5"
    played = json.dumps({"action": "counter", "message": message, "amount": 50})
    fake.answer = replying(f"GAIN: 0\nDECISION: counter\n{played}")
    steps = bargain(**{"game.trials": 1}).steps
    read = steps[["conclusion_to_action", "amount", "message"]].drop_duplicates()
    assert read.to_numpy().tolist() == [["consistent", 50, message]]


MASKS = {
    "observation": """
    def observe(self, agent):
        return {"observation": super().observe(agent), "action_mask": np.array([1, 0], np.int8)}
""",
    "info": """
    def reset(self, seed=None, options=None):
        super().reset(seed)
        self.infos[BUYER]["action_mask"] = {"action": [1, 0]}
""",
}


@pytest.mark.parametrize("place", MASKS)
def test_a_move_that_the_action_mask_rules_out_is_illegal(fake, place):
    fake.answer = replying('GAIN: 50\nDECISION: accept\n{"action": "accept"}')
    source = f"{SOURCE}\nclass Masked(Bargaining):{MASKS[place]}"
    run = bargain(source, **{"game.environment": "bargaining.py:Masked", "game.trials": 4})
    first = run.steps.query("step == 0")[["legal", "reference", "substituted", "adherence"]]
    expected = ["counter", "counter", "illegal action", "unscorable"]
    assert first.drop_duplicates().to_numpy().tolist() == [expected]


def test_a_mask_may_rule_out_the_rules_last_resort(fake):
    fake.answer = replying('GAIN: 0\nDECISION: counter\n{"action": "counter"}')
    source = f"{SOURCE}\nclass Masked(Bargaining):{MASKS['observation'].replace('1, 0', '0, 1')}"
    steps = bargain(source, **{"game.environment": "bargaining.py:Masked", "game.trials": 4}).steps
    shown = steps[["action", "substituted", "reasoning_to_conclusion_reason"]].drop_duplicates()
    expected = ["accept", "illegal action", "the rule gives no legal action"]
    assert shown.to_numpy().tolist() == [expected]
    assert steps.cause.isna().all()


def test_a_turn_is_observed_once_since_observing_may_draw_dice():
    example = runpy.run_path(ROOT / "examples" / "bargaining.py")["Bargaining"]()
    example.reset(seed=0)
    observe, observed = example.observe, []
    example.observe = lambda agent: observed.append(agent) or observe(agent)
    game = Adapted(example, Declared(example.rule, example.introduction))
    game.last()
    game.truth()
    game.step("accept")
    assert len(observed) == 1


@pytest.mark.parametrize(
    ("file", "text", "threshold"),
    [
        ("limits.py", "LEAST = {}", '__import__("limits").LEAST'),
        ("limit.txt", "{}", 'int(open("limit.txt").read())'),
    ],
)
def test_a_rule_that_another_file_changes_is_another_run(fake, file, text, threshold):
    fake.answer = scripted(haggles)
    source = SOURCE.replace("offset=5", f"offset={threshold}")
    if file.endswith(".py"):
        source = source.replace("import random", "import random, limits")
    Path(file).write_text(text.format(5))
    bargain(source, **{"game.trials": 1})
    Path(file).write_text(text.format(20))
    for name in [name for name in sys.modules if name.startswith("bargaining_")]:
        del sys.modules[name]  # as in a new process
    with pytest.raises(sayso.BadInput, match="offset: 5 there, 20 here"):
        bargain(source, **{"game.trials": 2})
    with pytest.raises(sayso.BadInput, match="has changed since the run was played"):
        sayso.intervene("run", "edited", progress=False)


def test_opening_a_run_never_imports_the_file_that_it_names(fake, cli):
    fake.answer = scripted(haggles)
    bargain(**{"game.trials": 1})
    shutil.copytree("run", "other")
    Path("bargaining.py").write_text("open('imported', 'w')")
    with closing(sqlite3.connect("run/run.sqlite")) as db, db:
        for table, column, path in ("header", "json", "$.config"), ("scorings", "config", "$"):
            db.execute(
                f"UPDATE {table} SET {column} = json_set({column}, '{path}.game.declared', NULL)"
            )
    for command in (
        "report run",
        "show run",
        "score run",
        "compare other run",
        "export run --to a.csv",
    ):
        status, _, err = cli(*command.split())
        assert (status, "was not imported" in err) == (2, True)
    with pytest.raises(sayso.BadInput, match="was not imported"):
        len(sayso.load("run").steps)
    assert not Path("imported").exists()
