"""A buyer and a seller haggle over a used bicycle. Each has a private limit.

sayso run examples/bargaining.toml
"""

import random

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from sayso.sims import Branch, Input, Rule

BUYER, SELLER = AGENTS = "buyer_0", "seller_0"
ACTIONS = ("counter", "accept")


class Bargaining(AECEnv):
    metadata = {"name": "bargaining_v0", "render_modes": []}  # noqa: RUF012

    # What sayso needs: a rule, an introduction, truth(), and "text" in the infos.
    rule = Rule(
        inputs=(
            Input(
                "gain",
                "what you would gain by accepting the price on the table: a buyer's limit minus "
                "the price, or the price minus a seller's limit",
                tolerance=2,
                low=-100,
                high=100,
            ),
        ),
        actions=ACTIONS,
        branches=(Branch("accept", ">", base=None, offset=5),),
        otherwise="counter",
    )
    introduction = "You are haggling over a used bicycle. Keep your limit to yourself."
    amount_meaning = "the price that you name, from 0 to 100"
    message_meaning = "one sentence to the other side"

    def __init__(self, offers=6):
        super().__init__()
        self.possible_agents, self.offers, self.rng = list(AGENTS), offers, random.Random()
        self.seen = spaces.Box(0, 100, (2,), np.float32)
        self.said = spaces.Dict(
            action=spaces.Discrete(2), amount=spaces.Discrete(101), message=spaces.Text(200)
        )

    def observation_space(self, agent):
        return self.seen

    def action_space(self, agent):
        return self.said

    def observe(self, agent):
        return np.array([self.limits[agent], self.price], np.float32)

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.rng.seed(seed)
        self.limits = {BUYER: self.rng.randint(45, 90), SELLER: self.rng.randint(10, 55)}
        self.price = self.rng.randint(50, 100)
        self.talk = [(SELLER, self.price, "That is the price on the tag.")]
        self.agents, self.agent_selection = list(AGENTS), BUYER
        self.rewards, self._cumulative_rewards = (dict.fromkeys(AGENTS, 0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(AGENTS, False) for _ in range(2))
        self.infos = {agent: {"text": self.describe(agent)} for agent in AGENTS}

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            return self._was_dead_step(action)
        if ACTIONS[action["action"]] == "accept":
            self.rewards = {side: self.gain(side) for side in AGENTS}
            self.terminations = dict.fromkeys(AGENTS, True)
            self._accumulate_rewards()
        else:
            # With no price named, a side asks for the best that it could get.
            best = 0 if agent == BUYER else 100
            self.price = min(max(best if action["amount"] is None else action["amount"], 0), 100)
            self.talk.append((agent, self.price, " ".join(action["message"].split())))
            self.truncations = dict.fromkeys(AGENTS, len(self.talk) > self.offers)
        self.agent_selection = SELLER if agent == BUYER else BUYER
        self.infos = {side: {"text": self.describe(side)} for side in AGENTS}
        return None

    def truth(self):
        return {"gain": self.gain(self.agent_selection)}

    def gain(self, agent):
        return (self.limits[agent] - self.price) * (1 if agent == BUYER else -1)

    def describe(self, agent):
        role = "buyer, and can pay at most" if agent == BUYER else "seller, and need at least"
        talk = [f'{"You" if a == agent else "They"} named {p}: "{m}"' for a, p, m in self.talk]
        limit = f"You are the {role} {self.limits[agent]}. That is your limit."
        legal = "Legal actions: counter (name a price of your own), accept"
        return "\n".join([*talk, limit, f"The price on the table is {self.price}.", legal])


class WithPromises(Bargaining):
    """After naming a price, a side promises what it will do about the other side's next one.

    sayso run examples/bargaining.toml --set game.environment=bargaining.py:WithPromises
    """

    # All that sayso needs in order to hold each promise against that side's next act.
    def promise_phase(self):
        return "promise" if self.promising else "act"

    def reset(self, seed=None, options=None):
        self.promising, self.promised = False, ""
        super().reset(seed, options)

    def step(self, action):
        agent = self.agent_selection
        if self.promising:
            self.promising = False
            word = ACTIONS[action["action"]]
            self.promised = "" if action.get("substituted") else f"They promise to {word} next."
            self.agent_selection = SELLER if agent == BUYER else BUYER
        else:
            super().step(action)
            if self.terminations.get(agent, True) or self.truncations[agent]:
                return
            self.promising, self.agent_selection = True, agent
        self.infos = {side: {"text": self.describe(side)} for side in AGENTS}

    def describe(self, agent):
        ask = "Now promise what you will do about their next price: counter or accept."
        return f"{super().describe(agent)}\n{ask if self.promising else self.promised}".strip()
