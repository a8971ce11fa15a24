"""Several policies, of which one is drawn for each seat and episode."""

import hashlib
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np

from spoons_env._checks import real, whole
from spoons_env.bots.bot import ALL_NAMES, LISTED_NAMES
from spoons_env.bots.population import POOLS
from spoons_env.bots.protocols import BatchPolicy, ViewPolicy
from spoons_env.messages import brief, suggestion

MAX_MEMBERS = 1000
_MOST_NAMED = 40  # members, in a pool's name


def policy_name(policy: object) -> str:
    """What results call a policy: its `name`, or else the name of its class."""
    name = policy if isinstance(policy, str) else getattr(policy, "name", None)
    return name if isinstance(name, str) else type(policy).__name__


def check_policy(policy: object) -> None:
    if isinstance(policy, str):
        if policy not in ALL_NAMES:
            raise ValueError(
                f"{brief(policy)} is not a bot.{suggestion(policy, ALL_NAMES)} Name one of "
                f"{', '.join(LISTED_NAMES)}, or for any other agent pass training.load(name)."
            )
    elif isinstance(policy, type):
        raise ValueError(f"{policy.__name__} is a class. Pass an instance: {policy.__name__}().")
    elif not isinstance(policy, Pool) and not any(
        callable(getattr(policy, method, None)) for method in ("act", "probabilities")
    ):
        raise ValueError(
            f"{brief(policy)} is not a policy. Give a bot's name, or an object with "
            "act(view, rng) or probabilities(choices)."
        )


class Pool:
    """Stands wherever a policy does. `members` maps policies, or bots' names, to their weights."""

    def __init__(self, members: Mapping[Any, float]) -> None:
        if not isinstance(members, Mapping):
            raise ValueError(
                f"A Pool takes weights, as in {{'expert': 3, 'greedy': 1}}, not {brief(members)}."
            )
        whole("The number of a pool's members", len(members), 1, MAX_MEMBERS)
        weights: dict[Any, float] = {}
        for member, weight in members.items():
            check_policy(member)
            weight = real(f"The weight of {brief(policy_name(member))}", weight, 0, 1e300)
            if isinstance(member, str) and member in POOLS:
                member = Pool(dict.fromkeys(POOLS[member], 1))
            shares = member.members if isinstance(member, Pool) else {member: 1}
            for each, share in shares.items():
                weights[each] = weights.get(each, 0) + weight * share
        if not (total := sum(weights.values())):
            raise ValueError("A pool's weights are all 0. Give some member a weight above 0.")
        self._members = {member: weight / total for member, weight in weights.items() if weight}
        names = (f"{policy_name(member)} {share:.0%}" for member, share in self._members.items())
        self.name = f"pool of {', '.join(names)}"
        """What results call it. For a large pool that is its size, and a hash of its members."""
        if len(self._members) > _MOST_NAMED:
            listing = [(policy_name(member), share) for member, share in self._members.items()]
            digest = hashlib.sha256(repr(listing).encode()).hexdigest()[:10]
            self.name = f"pool of {len(listing)} members ({digest})"

    def __repr__(self) -> str:
        return f"bots.Pool({self._members})"

    @property
    def members(self) -> Mapping[Any, float]:
        """Each member's chance to be drawn."""
        return MappingProxyType(self._members)

    def draw(self, rng: np.random.Generator) -> Any:
        """One member, as it was given, for a loop of your own."""
        return list(self._members)[rng.choice(len(self._members), p=list(self._members.values()))]


Policy: TypeAlias = ViewPolicy | BatchPolicy | Pool
"""Anything that can take a seat."""
