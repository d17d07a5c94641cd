"""What our PettingZoo environments have in common."""

from typing import Any, ClassVar

from pettingzoo import AECEnv

from sayso.core.errors import BadInput


def metadata_of(name: str, *render_modes: str) -> dict[str, Any]:
    return {"name": name, "render_modes": list(render_modes), "is_parallelizable": False}


class TurnTaking(AECEnv):  # type: ignore[misc]  # PettingZoo ships no types
    metadata: ClassVar[dict[str, Any]]

    def __init__(self, agents: list[str], render_mode: str | None) -> None:
        super().__init__()
        if render_mode not in (None, *(modes := self.metadata["render_modes"])):
            raise BadInput(
                f"render_mode is {', '.join(map(repr, modes))} or None, not {render_mode!r}."
            )
        self.possible_agents, self.render_mode = agents, render_mode

    def close(self) -> None:
        """There is nothing to release."""

    def _seat_agents(self) -> None:
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
