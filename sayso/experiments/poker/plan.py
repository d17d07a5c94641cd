"""A trial is one deal, played by every arm in every rotation of its seats."""

import json
import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any

from sayso.agents.llm import LanguageModelPolicy
from sayso.agents.models.base import Capability, Request
from sayso.agents.poker_policies import POLICIES
from sayso.agents.strategies import Prompter, shipped_template
from sayso.core.errors import BadInput
from sayso.core.seeds import derive_seed, fingerprint
from sayso.core.text import read_text, typed_path
from sayso.experiments.poker.config import PokerConfig, Seat, arm_path
from sayso.fidelity.records import Played
from sayso.runner.episodes import Player
from sayso.runner.trials import Stage, together
from sayso.sims.poker.environment import HoldemEnv
from sayso.sims.poker.reference import BRIEFING, threshold_rule
from sayso.sims.poker.table import Table


def _choosing(*actions: str) -> Callable[[Request], str]:
    return lambda request: json.dumps({"action": random.Random(request.seed).choice(actions)})


class PokerPlan:
    postponed_judges = ()
    stand_ins = MappingProxyType(
        {
            "it always folds": _choosing("fold"),
            "it plays at random": _choosing("fold", "call", "raise"),
            "it always calls": _choosing("call"),
        }
    )

    def __init__(self, config: PokerConfig, folder: Path, source: str) -> None:
        self._settings = poker = config.poker
        self._folder, self._models = folder, config.models
        self._needs: dict[str, set[Capability]] = {}
        self.trials, self.episodes_per_trial = poker.deals, poker.seat_count * len(poker.line_ups)
        self.identity: dict[str, Any] = poker.table_identity()
        self._arms: dict[str | None, list[Player]] = {}
        for arm, line_up in poker.line_ups.items():
            for place, (seat, name) in enumerate(
                zip(line_up.seats, line_up.players(), strict=True)
            ):
                key = ".".join([*arm_path(arm), "seats", str(place)])
                try:
                    player, self.identity[key] = self._player(seat, name, arm)
                except BadInput as error:
                    blamed = "policy" if seat.policy else "template"
                    raise BadInput(f"{source}: poker.{key}.{blamed}: {error}") from None
                self._arms.setdefault(arm, []).append(player)

        self.needs = {alias: self._needs[alias] for alias in config.models if alias in self._needs}
        self.notices = []
        if (hands := poker.deals * poker.seat_count) != poker.hands:
            self.notices.append(
                f"Playing {hands} hands, not {poker.hands}: each deal is played once from each of "
                f"the {poker.seat_count} seats."
            )

    def models_for(self, number: int) -> Collection[str]:
        return self.needs

    async def play(self, number: int, stage: Stage) -> Sequence[Played]:
        return await play_deal(number, self._settings, self._arms, stage)

    def _player(self, seat: Seat, name: str, arm: str | None) -> tuple[Player, dict[str, Any]]:
        """The player, and what identifies it."""
        conditions = {"arm": arm, "player": name, "strategy": seat.kind}
        if (form := seat.form) and seat.model:
            rule = threshold_rule(self._settings.free_raise_threshold)
            prompter = Prompter(self._template(seat), form, rule, BRIEFING, seat.persona)
            self._needs.setdefault(seat.model, set())
            speaker = LanguageModelPolicy(seat.model, prompter)
            wording = fingerprint(prompter.skeleton + prompter.pattern)
            identity = {
                "player": name,
                "model": seat.model,
                "strategy": seat.kind,
                "prompt": wording,
            }
            return Player(name, lambda: speaker, dict(conditions), form), identity
        make, code, needs = seat.plug_in(POLICIES, self._folder, self._models)
        for alias, wanted in needs.items():
            self._needs.setdefault(alias, set()).update(wanted)
        return Player(name, make, dict(conditions)), {"player": name, **code}

    def _template(self, seat: Seat) -> str:
        if seat.template is None:
            return shipped_template(seat.kind)
        return read_text(self._folder / typed_path(seat.template), megabytes=1)


async def play_deal(
    number: int, table: Table, arms: dict[str | None, list[Player]], stage: Stage
) -> list[Played]:
    """The cards stay with the seats while the players move, so each player gets every hand."""
    trial = f"deal-{number}"

    async def play_hand(arm: str | None, players: list[Player], rotation: int) -> Played:
        game = HoldemEnv(table, len(players))
        game.reset(seed=derive_seed(stage.seed, trial))
        moved = players[-rotation:] + players[:-rotation]
        seated = {
            agent: replace(player, conditions={**player.conditions, "rotation": rotation})
            for agent, player in zip(game.possible_agents, moved, strict=True)
        }
        return await stage.play(
            trial, f"{arm}.r{rotation}" if arm else f"r{rotation}", game, seated
        )

    return await together(
        play_hand(arm, players, rotation)
        for arm, players in arms.items()
        for rotation in range(len(players))
    )
