"""The one loop that plays every environment."""

import inspect
import math
import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from sayso.agents.models.base import EpisodeLost, Model
from sayso.agents.plugins import users_traceback
from sayso.agents.policy import Decision, Policy, Start, Turn
from sayso.agents.strategies import Form
from sayso.core.errors import RunFailed
from sayso.core.seeds import derive_seed
from sayso.core.text import MAX_CHARACTERS, well_formed
from sayso.fidelity.records import Account, Episode, Played, Step, step_id
from sayso.runner.calls import StepModels
from sayso.runner.pool import Models
from sayso.sims.game import Fact, Game, Truth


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
        models = StepModels(pool, seed, place)
        turn = turn_of(game, agent, observation, shown, truth, derive_seed(seed, place), models)
        if player.start:
            turn = replace(turn, start=player.start)
        start = time.perf_counter()
        try:
            with _blaming(player, f"at step {place}", models):
                answer = policies[agent].act(turn)
                action, account = _unpack(await answer if inspect.isawaitable(answer) else answer)
                if not models.calls:  # a reply that was paid for is never refused
                    _refuse_long(action, account and account.reasoning)
        except EpisodeLost as error:
            ended_early = f"{error.cause}: {error}"
            break
        move = game.interpret(action)
        steps.append(
            Step(
                trial=trial,
                episode=episode,
                step=len(steps),
                agent=agent,
                conditions=player.conditions,
                seen=shown["text"],
                calls=models.calls,
                form=player.form,
                account=account,
                move=move,
                truth=truth,
                parent=player.parent,
                seconds=time.perf_counter() - start,
            )
        )
        game.step(move)
    record = Episode(
        trial=trial,
        episode=episode,
        conditions={agent: players[agent].conditions for agent in game.possible_agents},
        rewards={} if ended_early else rewards,
        history=game.history(),
        ended_early=ended_early,
    )
    return Played(record, tuple(steps))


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
