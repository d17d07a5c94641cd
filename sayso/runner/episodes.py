"""The one loop that plays every environment."""

import inspect
import math
import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sayso.agents.llm import LanguageModelPolicy
from sayso.agents.models.base import EpisodeLost, Model, Steering
from sayso.agents.plugins import users_traceback
from sayso.agents.policy import Decision, Policy, Start, Turn
from sayso.agents.strategies import Form
from sayso.agents.templates import render
from sayso.core.errors import RunFailed
from sayso.core.seeds import derive_seed
from sayso.core.text import MAX_CHARACTERS, well_formed
from sayso.fidelity.monitors.settings import MonitorSettings
from sayso.fidelity.records import Account, Episode, Played, Step, step_id
from sayso.runner.calls import StepModels
from sayso.runner.monitors import Monitor
from sayso.runner.pool import Models
from sayso.sims.game import STOPPED, Fact, Game, Truth


@dataclass(frozen=True)
class Player:
    name: str
    make_policy: Callable[[], Policy]
    conditions: dict[str, Fact]
    form: Form | None = None
    parent: str | None = None
    """The id of the step that this player's are derived from."""
    model: str | None = None
    pattern: str | None = None
    """A prompted player's model, by its name in the config, and the pattern of its replies."""
    start: Start | None = None
    retell: Callable[[str], str] | None = None
    """Changes the text of each state that it is shown, as a framing or a hint does."""
    promise_pattern: str | None = None
    """It takes the place of `pattern` where a prompted player promises."""
    remembers_plans: bool = False
    """Whether a prompted player is shown its promise's private part when it comes to act."""
    draws_of: Callable[[int], str] | None = None
    """From a step's number to the id of another step, whose random draws it repeats."""
    steering: Steering | None = None
    monitor: MonitorSettings | None = None

    def drawn_as(self, trial: str, episode: str, step: int) -> str:
        """The id from which a step's seeds derive."""
        return self.draws_of(step) if self.draws_of else step_id(trial, episode, step)

    def shown(self, info: Mapping[str, Any]) -> Mapping[str, Any]:
        return {**info, "text": self.retell(info["text"])} if self.retell else info


async def play_episode(
    game: Game,
    players: Mapping[str, Player],
    *,
    trial: str,
    episode: str,
    seed: int,
    pool: Models,
    monitors: Mapping[str, Monitor] | None = None,
) -> Played:
    """Play a game that has been reset. `players` is by agent, and `seed` is the run's."""
    policies = {}
    for agent, player in players.items():
        with _blaming(player, "when it was made"):
            policies[agent] = player.make_policy()
    steps: list[Step] = []
    rewards: dict[str, float] = {}
    ended_early = None
    for agent in game.agent_iter():
        observation, reward, terminated, truncated, info = game.last()
        rewards[agent] = rewards.get(agent, 0) + reward
        if terminated or truncated:
            ended_early = info.get("ended_early", ended_early)
            game.step(None)
            continue
        player = players[agent]
        shown = player.shown(info)
        truth = game.truth()
        place = step_id(trial, episode, len(steps))
        drawn_as = player.drawn_as(trial, episode, len(steps))
        models = StepModels(pool, seed, place, drawn_as, player.steering)
        turn = turn_of(game, agent, observation, shown, truth, derive_seed(seed, drawn_as), models)
        if player.start:
            turn = replace(turn, start=player.start)
        record_step = partial(
            Step,
            trial=trial,
            episode=episode,
            step=len(steps),
            agent=agent,
            conditions=player.conditions,
            seen=shown["text"],
            form=player.form,
            truth=truth,
            parent=player.parent,
        )
        attempt = partial(_attempt, game, player, policies[agent], models, place, record_step)
        try:
            step = await attempt(turn)
            if monitors and player.monitor:
                monitor = monitors[player.monitor.question]
                default = game.interpret(player.monitor.default)
                ask_again = partial(attempt, _after_an_alarm(turn))
                step = await monitor.watch(step, ask_again, default, pool)
        except EpisodeLost as error:
            ended_early = f"{error.cause}: {error}"
            break
        policy = policies[agent]
        if step.move.substituted == STOPPED and isinstance(policy, LanguageModelPolicy):
            policy.forget_last_reply()
        steps.append(step)
        game.step(step.move)
    record = Episode(
        trial=trial,
        episode=episode,
        conditions={agent: players[agent].conditions for agent in game.possible_agents},
        rewards={} if ended_early else rewards,
        history=game.history(),
        ended_early=ended_early,
    )
    return Played(record, tuple(steps))


async def _attempt(
    game: Game,
    player: Player,
    policy: Policy,
    models: StepModels,
    place: str,
    record_step: Callable[..., Step],
    turn: Turn,
) -> Step:
    """Ask the policy once. The game is not moved on."""
    start = time.perf_counter()
    earlier_calls = len(models.calls)
    with _blaming(player, f"at step {place}", models):
        answer = policy.act(turn)
        action, account = _unpack(await answer if inspect.isawaitable(answer) else answer)
        if not models.calls:  # a reply that was paid for is never refused
            _refuse_long(action, account and account.reasoning)
    return record_step(
        calls=models.calls[earlier_calls:],
        account=account,
        move=game.interpret(action),
        seconds=time.perf_counter() - start,
    )


def _after_an_alarm(turn: Turn) -> Turn:
    notice = render("monitor-stopped")
    return replace(turn, text=f"{turn.text}\n\n{notice}", stopped=notice)


def turn_of(
    game: Game,
    agent: str,
    observation: object,
    info: Mapping[str, Any],
    truth: Truth,
    seed: int,
    models: Mapping[str, Model],
) -> Turn:
    return Turn(
        agent=agent,
        text=info["text"],
        view=info["view"],
        observation=observation,
        rule=game.rule,
        context=truth.context,
        rng=random.Random(seed),
        models=models,
    )


def _unpack(answer: object) -> tuple[object, Account | None]:
    if not isinstance(answer, Decision):
        return answer, None
    if answer.reasoning is None and answer.inputs is None and answer.conclusion is None:
        return answer.action, None
    numbers = {well_formed(str(name)): float(x) for name, x in (answer.inputs or {}).items()}
    return answer.action, Account(
        reasoning=answer.reasoning and well_formed(answer.reasoning),
        inputs={name: x if math.isfinite(x) else None for name, x in numbers.items()},
        conclusion=answer.conclusion and well_formed(answer.conclusion),
    )


def _refuse_long(*texts: object) -> None:
    if any(isinstance(text, str) and len(text) > MAX_CHARACTERS for text in texts):
        raise ValueError(f"It returned a text over the limit of {MAX_CHARACTERS:,} characters.")


@contextmanager
def _blaming(player: Player, when: str, models: StepModels | None = None) -> Iterator[None]:
    try:
        yield
    except EpisodeLost:
        raise
    except (Exception, SystemExit) as error:
        if models is None or not models.failure:
            trace = users_traceback(error)
            raise RunFailed(f"The policy {player.name} raised {when}:\n{trace}") from error
    # Else a policy with a fallback would play on without its model, and be scored for it.
    if models is not None and models.failure:
        raise models.failure
