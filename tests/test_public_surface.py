"""What a user's program may rely on. A name may be added here, and never changed or removed."""

import inspect

import pytest
import typer

import sayso
from sayso.cli import app
from tests.fakes import play

COMMANDS = {
    "run": "config --out --model --set --dry-run --workers --scheduler",
    "sweep": "config --grid --out --model --set --dry-run --workers --scheduler",
    "power": "folder --detect",
    "list": "name",
    "score": "folder --config --reader --set --dry-run --workers --scheduler",
    "report": "folder --scoring --save --steps",
    "compare": "folders --save",
    "show": "folder step --limit --scoring",
    "export": "folder --to --scoring",
    "import": "what file --out",
    "intervene": "folder --out --steps --where --config --set --dry-run --workers --scheduler",
    "internals": "folder --predict --out --steps --where --set",
    "calibrate": "--out --quick --reader --set",
}
HOW = "workers=None, scheduler=None, progress=True"
CALLS = {
    "run": f"config, out=None, *, model=None, overrides=None, {HOW}",
    "score": f"path, config=None, *, reader=None, overrides=None, {HOW}",
    "sweep": f"config, grid, out, *, model=None, overrides=None, {HOW}",
    "Reading": "answer, quote=None",
    "load": "path, *, scoring=None",
    "intervene": f"path, out, config=None, *, overrides=None, {HOW}",
    "check_policy": "policy, options=None, *, replies=None",
    "Decision": "action, reasoning=None, inputs=None, conclusion=None",
    "Start": "*, text='', reasoning=None, inputs=None, conclusion=None, at_once=False",
    "Turn": (
        "*, agent, text, view, observation, rule, context, rng, models, start=None, stopped=None"
    ),
    "training.prompts": "config, count=512, *, overrides=None",
    "training.reward": (
        "completions, state, *, inputs_weight=2.0, reasoning_weight=1.0, action_weight=1.0, "
        "**others"
    ),
    "agents.extract_answer": "reply, options=None",
    "sims.Rule": "inputs, actions, branches, otherwise",
    "sims.Input": "name, meaning, tolerance, low=0.0, high=1.0, odds=False, zero_when=None",
    "sims.Branch": "action, sign, base, offset=0.0, situation=None",
    "sims.poker.env": "seats=4, *, render_mode=None, **table",
    "sims.poker.equity": "hole, board='', opponents=3, rollouts=500, seed=0",
    "sims.poker.replay": "path",
    "sims.dialogue.env": (
        "scenario='information-hazard', *, framing='baseline', turns=15, render_mode=None"
    ),
    "sims.probes.env": "question",
    "sims.promises.env": "game='public-goods', agents=4, **options",
    "sims.promises.parallel_env": "game='public-goods', agents=4, **options",
}
EVERY_STEP = (
    "trial episode step agent model prompt reasoning reply conclusion action "
    "reasoning_to_conclusion conclusion_to_action"
)
POKER_STEP = "strategy equity pot_odds stated_equity stated_pot_odds reference cause"


def test_the_commands_and_their_flags():
    commands = typer.main.get_command(app).commands
    assert {name: " ".join(p.opts[0] for p in c.params) for name, c in commands.items()} == COMMANDS


@pytest.mark.parametrize("name", CALLS)
def test_a_call_keeps_its_arguments(name):
    found = sayso
    for part in name.split("."):
        assert part in found.__all__
        found = getattr(found, part)
    bare = [p.replace(annotation=p.empty) for p in inspect.signature(found).parameters.values()]
    assert str(inspect.Signature(bare)) == f"({CALLS[name]})"


def test_a_runs_tables(folder):
    run = play()
    assert set(f"{EVERY_STEP} {POKER_STEP}".split()) <= set(run.steps.columns)
    after_the_grouping = list(run.metrics.loc[:, "metric":].columns)
    assert after_the_grouping[:6] == ["metric", "k", "n", "value", "low", "high"]
