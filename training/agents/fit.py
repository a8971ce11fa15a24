"""The origin of any policy, and whether it fits the game that it is about to play."""

from collections.abc import Iterable
from typing import Any

from spoons_env import Rules, bots
from training._common.messages import warn
from training.agents import bot_calls
from training.agents.origin import Origin
from training.agents.spec import CALL_AT_RANDOM, parse_agent
from training.agents.traits import traits_of


def members(players: Iterable[Any]) -> list[Any]:
    """The policies, with each pool's members in its place, and each built-in name as a policy."""
    found = []
    for player in players:
        if isinstance(player, str):
            player = bots.make(player)
        found += members(player.members) if isinstance(player, bots.Pool) else [player]
    return found


def are_rule_bots(players: Iterable[Any]) -> bool:
    """Whether a batch on a GPU can seat them. Of the bots, only `search` is not thread-safe."""
    return all(isinstance(each, bots.Bot) and each.thread_safe for each in members(players))


def origin_of(policy: object) -> Origin:
    if isinstance(policy, str):
        return parse_agent(policy).origin()
    name = bots.policy_name(policy)
    own = getattr(policy, "origin", None)
    if isinstance(own, Origin):
        # A user's wrapper may pass on the origin of what it wraps, and have more of its own.
        is_ours = type(policy).__module__.startswith(("spoons_env.", "training."))
        return own if is_ours else own.of_other_weights()
    if isinstance(policy, bots.Pool):
        parts = [origin_of(member) for member in policy.members]
        return Origin(
            name,
            finished=False if any(part.finished is False for part in parts) else None,
            traits=frozenset().union(*(part.traits for part in parts)),
            knows_calls=all(part.knows_calls for part in parts),
        ).including(parts)
    if isinstance(policy, bots.Bot) and bot_calls.is_ours(policy):
        knows_calls = name not in CALL_AT_RANDOM
        return Origin(name, traits=traits_of(policy), knows_calls=knows_calls)
    if type(policy) is bots.CompiledNetwork and name in bots.SHIPPED:
        return parse_agent(name).origin()
    traits = traits_of(policy) if isinstance(policy, bots.Bot) else frozenset([name])
    return Origin(name, traits=traits, is_known=False)


def warn_if_unfinished(policy: object) -> None:
    for origin in map(origin_of, members([policy])):
        if origin.finished is False:
            warn(
                f"{origin.name} has not finished training. "
                f"Its weights are those of step {origin.steps or 0:,}."
            )


def warn_of_unseen_rules(name: str, blind_to: Iterable[str], rules: Rules) -> None:
    changed = {rule: value for rule, value in vars(rules).items() if value != getattr(Rules, rule)}
    unseen = [f"{rule}={value}" for rule, value in changed.items() if rule in blind_to]
    if unseen:
        warn(
            f"{name} cannot see {' or '.join(unseen)}: its inputs leave that out. "
            "It plays on as it would without."
        )


def warn_of_other_cards(origin: Origin, rules: Rules) -> None:
    if origin.rules is None:
        return
    for rule in ("powers", "deck"):
        own = origin.rules.get(rule, getattr(Rules, rule))
        if own != getattr(rules, rule):
            warn(
                f"{origin.name} was trained with {rule}={own}, "
                "and the observation does not show a change."
            )


def check_fit(policy: object, rules: Rules) -> None:
    """Refuse a policy that would misread the game, and warn of what it has not learned."""
    warn_if_unfinished(policy)
    for member in members([policy]):
        origin = origin_of(member)
        bots.check_can_play(origin, rules)
        warn_of_unseen_rules(origin.name, getattr(member, "blind_to", ()), rules)
        warn_of_other_cards(origin, rules)
        if origin.steps is not None and rules.etiquette and not origin.knows_calls:
            warn(f"{origin.name} was trained without etiquette, so it may not know the calls.")
        if origin.players and rules.num_players not in origin.players:
            warn(f"{origin.name} was not trained at tables of {rules.num_players}.")
