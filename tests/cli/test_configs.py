from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import sayso
from sayso.configs import shipped
from tests.fakes import untimed

CONFIG = """seed = 0
[models.small]
provider = "transformers"
name = "fake"
[poker]
hands = 4
seats = [{ model = "small", strategy = "gto-verbose" }, { policy = "always-call" }]
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("hands", "hnads", "poker.hnads: unknown key. Did you mean 'hands'?"),
        ("[poker]", "[pokr]", "pokr: unknown key. Did you mean 'poker'?"),
        ("[models.", "[model.", "model: unknown key. Did you mean 'models'?"),
        ("gto-verbose", "gto-verbos", "poker.seats.0.strategy: unknown strategy 'gto-verbos'. Did"),
        ("always-call", "allways-call", "Did you mean 'always-call'?"),
        (
            'model = "small"',
            'model = "smal"',
            "poker.seats.0.model: there is no table [models.smal]",
        ),
        ('"transformers"', '"transformer"', "models.small.provider: unknown provider"),
        ('name = "fake"', "", "models.small.name: this key is missing."),
        ("hands = 4", "hands = 0", "poker.hands: should be greater than or equal to 1, got 0."),
        ("hands = 4", "hands = true", "poker.hands: expected a number, got true."),
        ("hands = 4", "hands = 1_000_000_000", "less than or equal to 1000000"),
        ("hands = 4", "stacks = [1, 2, 3]", "There are 3 stacks for 2 seats."),
        ("hands = 4", "hands = 4\nHands = 8", "given twice"),
        (', { policy = "always-call" }', "", "poker.seats: A table has 2 to 9 seats, not 1."),
        (', strategy = "gto-verbose"', "", "poker.seats.0.strategy: this key is missing."),
        ('policy = "always-call"', 'policy = "random", tag = false', "poker.seats.1.tag: only"),
        ('"gto-verbose"', '"cot", persona = "a fox"', "shows no persona"),
        (
            '"gto-verbose"',
            '"cot", template = "none.j2"',
            "poker.seats.0.template: none.j2: No such",
        ),
        ('"fake"', "“fake”", "Quotes must be straight"),
        ('"fake"', "fake", "line 4"),
        ("= 4", "=\xa04", "no-break spaces"),
        ("seed = 0", "```toml", "Take the lines with ``` out"),
        (CONFIG, "", "names no experiment"),
        ("seed = 0", "#" * 1_000_001, "over the limit of 1 MB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_config_is_refused_before_any_model_loads(cli, monkeypatch, old, new, message):
    monkeypatch.delattr("sayso.agents.models.backends.open_backend")
    Path("c.toml").write_text(CONFIG.replace(old, new))
    status, _, err = cli("run", "c.toml")
    assert status == 2
    assert err.startswith("Error: c.toml: ")
    assert message in err
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CONFIG.replace("\n", "\r\n"),
        CONFIG.replace("[poker]", "[Poker]").replace("hands", "HANDS").replace("seats", "Seats"),
        CONFIG.replace("gto-verbose", "GTO_verbose").replace("always-call", "Always Call"),
        CONFIG.replace("hands = 4", 'hands = "4"'),
    ],
)
def test_a_config_as_people_type_it_gives_the_same_run(folder, fake, saved):
    Path("clean.toml").write_text(CONFIG)
    Path("saved.toml").write_bytes(saved.encode())
    assert_frame_equal(untimed(sayso.run("saved.toml")), untimed(sayso.run("clean.toml")))


@pytest.mark.parametrize("name", shipped())
def test_a_listed_config_can_be_saved_edited_and_run(cli, fake, name):
    assert name in cli("list").out
    Path("mine.toml").write_text(cli("list", name).out)
    kind = name.partition("-")[0].replace("thinking", "poker").replace("monitors", "dialogue")
    fewer = {
        "poker": ["poker.hands=4"],
        "dialogue": ["dialogue.rollouts=1", "dialogue.turns=2"],
        "promises": ["game.trials=1", "game.options.rounds=2"],
    }
    sizes = [
        f"--set={size}"
        for size in fewer.get(kind, [f"{kind}.count=2", f"{kind}.questions=stories"])
    ]
    assert cli("run", "mine.toml", *sizes).status == 0
    assert not sayso.load("runs/mine").partial


def test_set_and_model_override_the_file(cli, fake):
    Path("c.toml").write_text(CONFIG)
    overrides = "--set", "poker.seats.0.strategy=cot", "--set", "poker.hands=3", "--set", "seed=5"
    status, _, err = cli("run", "c.toml", "--out", "o", "--model", "transformers:a/b:c", *overrides)
    assert status == 0
    assert "Playing 4 hands, not 3" in err
    run = sayso.load("o")
    assert set(run.steps.query("strategy == 'cot'").model) == {"a/b:c"}
    assert run.config["seed"] == 5


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run poker-dmeo", "Did you mean 'poker-demo'?"),
        ("list poker-papr", "Did you mean 'poker-paper'?"),
        ("run poker-demo --set hands", "KEY=VALUE"),
        ("run poker-demo --set poker.hnds=4", "Did you mean 'hands'?"),
        ("run poker-demo --set poker.seats.9.tag=false", "places 0 to 3"),
        ("run poker-demo --model gpt", "PROVIDER:NAME"),
        ("run poker-reference --model transformers:x", "has none"),
        ("report nowhere", "There is no run at nowhere"),
        ("report ~nobody-here/x", "There is no run at ~nobody-here"),
        ("score nowhere", "There is no run at nowhere"),
    ],
)
def test_a_wrong_command_is_refused(cli, command, message):
    status, _, err = cli(*command.split())
    assert status == 2
    assert message in err
