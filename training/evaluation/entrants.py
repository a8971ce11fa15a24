"""The agents of an evaluation, each loaded once."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

from spoons_env import Rules, bots
from spoons_env.bots import Policy, Pool
from spoons_env.messages import brief
from training.agents import fit
from training.agents.origin import Origin
from training.agents.spec import AgentSpec, is_policy, parse_agent


@dataclass(frozen=True, eq=False)
class Entrant:
    """An agent that is loaded for an evaluation."""

    name: str
    """What results call it."""
    policy: Policy

    @property
    def origin(self) -> Origin:
        return fit.origin_of(self.policy)


Agent = Policy | str | os.PathLike[str] | AgentSpec | Entrant


def entrant(agent: Agent, tables: Iterable[Rules] = ()) -> Entrant:
    """Load the agent, and check it against the rules of each table."""
    if isinstance(agent, Entrant):
        entered = agent
    elif isinstance(agent, str | os.PathLike | AgentSpec):
        spec = parse_agent(agent)
        entered = Entrant(spec.name, spec.load())
    elif isinstance(agent, type):
        raise ValueError(f"{agent.__name__} is a class. Pass an instance: {agent.__name__}().")
    elif is_policy(agent) or isinstance(agent, Pool):
        entered = Entrant(bots.policy_name(agent), agent)
    elif hasattr(agent, "state_size"):
        from training.agents.own_networks import live_policy  # which needs torch

        entered = Entrant(type(agent).__name__, live_policy(agent))  # type: ignore[arg-type]
    else:
        raise ValueError(
            f"{brief(agent)} is not a policy. Give an agent's name, or an object with "
            "act(view, rng) or probabilities(choices)."
        )
    for rules in tables:
        fit.check_fit(entered.policy, rules)
    return entered
