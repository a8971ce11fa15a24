"""Finding the agent that a user names."""

import functools
import importlib.util
import os
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spoons_env import Rules, bots
from spoons_env.bots import Policy
from training._cli.checks import checked
from training._cli.messages import for_the_shell, nearest, quoted, warn
from training._cli.options import keywords, literal, pairs, read_options
from training.agents import importing

if TYPE_CHECKING:
    from training.agents.policies import Origin

SHIPPED = tuple(bots.SHIPPED)
_POPULATION = (*bots.POOLS, *(name for pool in bots.POOLS.values() for name in pool))
_BOTS = (*bots.NAMES, *_POPULATION)
_SELF, _NONE = "self", "none"  # which a run takes for an opponent, and for a teacher
_BOT_OPTIONS = {"slip": float, "attention": float, "playouts": int}


def split(spec: str) -> tuple[str, str]:
    """The name, and the options after its @. A path may have an @ of its own."""
    name, at, listed = spec.partition("@")
    if is_built_in(name) or (re.fullmatch(importing.PATH, name) and not name.startswith("sb3:")):
        return name, listed
    name, at, listed = spec.rpartition("@")
    whole = not at or os.path.exists(os.path.expanduser(spec.removeprefix("sb3:")))
    return (spec, "") if whole else (name, listed)


def is_built_in(name: str) -> bool:
    return name in _BOTS or name in SHIPPED


def spelled(agent: str | os.PathLike[str]) -> str:
    """As text. A path gets ./ before it if it would be read as anything but a folder."""
    text = os.fspath(agent)
    if isinstance(agent, str) or os.path.isabs(text):
        return text
    is_a_name = is_built_in(text.partition("@")[0]) or text.lower() in (_SELF, _NONE)
    return os.path.join(os.curdir, text) if is_a_name or ":" in text or text[0] == "-" else text


def checkpoint_folder(spec: str) -> Path | None:
    """The folder of a shipped checkpoint or of a user's, if that is what `spec` names."""
    name = split(spec)[0]
    if is_built_in(name) or re.fullmatch(importing.PATH, name) or name.startswith("sb3:"):
        return bots.SHIPPED.get(name)
    return Path(folder) if name and os.path.isdir(folder := os.path.expanduser(name)) else None


def trained_folder(spec: str) -> Path | None:
    """The folder of a user's own checkpoint, if `spec` names one or a search over one."""
    spec = searched(spec) or spec
    return None if is_built_in(split(spec)[0]) else checkpoint_folder(spec)


def searched(spec: str) -> str | None:
    """The agent in search@policy=AGENT."""
    name, listed = split(spec)
    return pairs([listed]).get("policy") if name == "search" else None


def absolute(spec: str) -> str:
    """The same agent, named so that it is found from any folder."""
    name, listed = split(spec)
    if inner := searched(spec):
        listed = ",".join(
            f"{k}={v}" for k, v in (pairs([listed]) | {"policy": absolute(inner)}).items()
        )
    elif folder := trained_folder(spec):
        name = os.path.abspath(folder)
    elif name.startswith("sb3:"):
        name = "sb3:" + os.path.abspath(os.path.expanduser(name.removeprefix("sb3:")))
    return f"{name}@{listed}" if listed else name


def is_policy(thing: object) -> bool:
    return any(callable(getattr(thing, method, None)) for method in ("act", "probabilities"))


def vet(spec: str, named_in: Path, flag: str) -> None:
    """Refuse an agent that only a file has named, if loading it could run more than a policy."""
    if inner := searched(spec):
        return vet(inner, named_in, flag)
    name = split(spec)[0]
    if folder := checkpoint_folder(spec):
        from training.agents.checkpoints import read_spec

        read_spec(folder, named_in)
        return
    if name.startswith("sb3:"):
        risk = "which would be unpickled, and so could run any code"
    elif re.fullmatch(importing.PATH, name):
        found = importing.find(name, named_in)
        if isinstance(found, bots.Pool | bots.TextAgent) or (
            isinstance(found, type) and is_policy(found)
        ):
            return
        risk = "which is not a class with a policy's methods"
    else:
        return
    raise ValueError(
        f"{named_in} names {for_the_shell(spec)}, {risk}. If you trust it, add: {flag}"
    )


def _numbers(spec: str, listed: str, kinds: Mapping[str, type]) -> dict[str, Any]:
    options = {}
    for key, text in pairs([listed]).items():
        if key not in kinds:
            raise ValueError(
                f"In {quoted(spec)}, there is no option {quoted(key)}.{nearest(key, kinds)} "
                f"It takes {', '.join(kinds)}."
            )
        if type(value := literal(text)) not in (int, float):
            raise ValueError(f"In {quoted(spec)}, give {key} a number, as in {key}=1.")
        options[key] = checked(key, value, kinds[key])
    return options


def _temperature(spec: str, listed: str) -> float | None:
    from training.agents.policies import TEMPERATURES

    given = _numbers(spec, listed, {"temperature": float}).get("temperature")
    return checked("temperature", given, float | None, TEMPERATURES)


def _users_policy(name: str, listed: str) -> Policy:
    make = importing.find(name)
    if (
        isinstance(make, bots.Pool) or (is_policy(make) and not isinstance(make, type))
    ) and not listed:
        return make
    if not callable(make):
        raise ValueError(f"{quoted(name)} is not a class. Write module:Class.")
    if not is_policy(make) and hasattr(make, "state_size"):
        raise ValueError(f"{quoted(name)} is a network. Train it, and name the run's folder.")
    options = keywords(name, make, read_options(make, listed))
    try:
        policy = make(**options)
    except (Exception, SystemExit) as error:
        raise ValueError(
            f"Could not load {quoted(name)}: {error!r}. Write module:Class, with any arguments "
            "that the class needs as module:Class@key=value."
        ) from error
    if not (is_policy(policy) or isinstance(policy, str | bots.Pool)):
        raise ValueError(
            f"{quoted(name)} is not a policy. It needs act(view, rng) or probabilities(choices)."
        )
    return policy


def load(spec: str | os.PathLike[str]) -> Policy:
    """The policy for a bot's name, a shipped checkpoint's name, a checkpoint's folder,
    `module:Class`, or `sb3:model.zip`, which unpickles and so is only for files that you trust.

    Options follow an @, as in `search@playouts=8192`, `search@policy=master`,
    `champion@temperature=1` or `mine:Mine@depth=2,careful=true`. A built-in name always means the
    built-in agent, and a `Path` always a folder.
    """
    return load_with(spec, {})


def load_with(spec: str | os.PathLike[str], bot_defaults: Mapping[str, Any]) -> Policy:
    if not isinstance(spec, str | os.PathLike):
        raise ValueError(f"An agent is named by text or a path, not {quoted(spec)}.")
    name, listed = split(text := spelled(spec))
    if folder := checkpoint_folder(text):
        from training.agents.checkpoints import load_policy

        trained = load_policy(folder, text, _temperature(text, listed))
        if name in SHIPPED and trained.origin:
            trained.origin = replace(trained.origin, finished=True, rules=None)
            trained.needs_usual_cards = True
        return trained
    if not isinstance(spec, str):
        raise ValueError(f"{quoted(text)} is not a folder. Check the checkpoint's path.")
    if inner := searched(text):
        from training.agents.search import Search

        options = keywords("search", Search, read_options(Search, listed))
        options["policy"] = load(inner)
        search = Search(**options)
        search.name = text
        return search
    if name in _BOTS:
        usual = {} if name in _POPULATION else bot_defaults  # members keep their own manners
        bot = bots.make(name, **{**usual, **_numbers(text, listed, _BOT_OPTIONS)})
        bot.name = text
        return bot
    if name.startswith("sb3:"):
        from training.agents.stock import ZipPolicy

        path = Path(name.removeprefix("sb3:")).expanduser()
        return ZipPolicy(path, text, _temperature(text, listed))
    if re.fullmatch(importing.PATH, name):
        return _users_policy(name, listed)
    if os.path.isfile(os.path.expanduser(name)):
        raise ValueError(f"{quoted(name)} is a file. Name a checkpoint's folder, or sb3:model.zip.")
    if os.sep in name:
        raise ValueError(f"There is no folder {quoted(name)}. Check the checkpoint's path.")
    known = (*bots.NAMES, *SHIPPED, *bots.POOLS)
    raise ValueError(
        f"{quoted(name)} is not an agent.{nearest(name, [*_BOTS, *SHIPPED])} Name one of "
        f"{', '.join(known)}, a checkpoint's folder, module:Class or sb3:model.zip."
    )


def is_rule_bot(spec: str) -> bool:
    """Whether a batch on a GPU can seat it."""
    return split(spec)[0] in set(_BOTS) - {"search"}


def knows_strangers(player: object) -> bool:
    """Whether it is a stranger, has one among its members, or was trained with one."""
    if isinstance(player, bots.Pool):
        return any(map(knows_strangers, player.members))
    if origin := origin_of(player):
        return origin.met_strangers
    return split(str(getattr(player, "name", player)))[0] in bots.POOLS["strangers"]


def warn_if_unfinished(name: str, origin: "Origin | None") -> None:
    if origin and origin.finished is False:
        warn(f"{name} has not finished training. Its weights are those of step {origin.steps:,}.")


def warn_of_misfit(name: str, player: object, rules: Rules) -> None:
    """Say if a network or a policy is about to play what it cannot see, or has not learned."""
    for member in player.members if isinstance(player, bots.Pool) else ():
        warn_of_misfit(getattr(member, "name", name), member, rules)
    if isinstance(player, str) and player in SHIPPED:
        name, player = player, bots.make(player)
    bots.check_can_play(player, rules)
    blind_to = getattr(player, "blind_to", ())
    unseen = [
        f"{k}={v}" for k, v in vars(rules).items() if k in blind_to and v != getattr(Rules, k)
    ]
    if unseen:
        warn(
            f"{name} cannot see {' or '.join(unseen)}: its inputs leave that out. "
            "It plays on as it would without."
        )
    if (origin := origin_of(player)) is None:
        return
    warn_if_unfinished(name, origin)
    if rules.etiquette and not origin.etiquette:
        warn(f"{name} was trained without etiquette, so it may not know the calls.")
    for rule in ("powers", "deck") if origin.rules is not None else ():
        if (own := (origin.rules or {}).get(rule, getattr(Rules, rule))) != getattr(rules, rule):
            warn(
                f"{name} was trained with {rule}={own}, and the observation does not show a change."
            )
    if origin.players and rules.num_players not in origin.players:
        warn(f"{name} was not trained at tables of {rules.num_players}.")


def origin_of(player: Any) -> "Origin | None":
    """How it was trained, if it is a checkpoint or searches over one."""
    if type(player) is bots.CompiledNetwork and player.name in SHIPPED:
        return _shipped_origin(player.name) if importlib.util.find_spec("torch") else None
    policies = sys.modules.get("training.agents.policies")  # importing it would import torch
    origin = getattr(player, "origin", None)
    return origin if policies and isinstance(origin, policies.Origin) else None


@functools.cache
def _shipped_origin(name: str) -> "Origin | None":
    return origin_of(load(name))
