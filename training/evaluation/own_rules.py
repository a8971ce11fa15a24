"""The rules that a user's checkpoint was trained under, which it plays unless others are given."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from spoons_env import Rules
from training._cli.rules import rule_options
from training.agents import names


def _trained_under(agent: object) -> dict[str, Any] | None:
    if not isinstance(agent, str | os.PathLike):
        origin = names.origin_of(agent)
        return origin.rules if origin else None
    folder = names.trained_folder(names.spelled(agent))
    if folder is None:
        return None
    from training.agents import checkpoints

    return checkpoints.rules_of(checkpoints.read_config(folder))


def with_own_rules(agents: Iterable[object], given: Mapping[str, Any]) -> dict[str, Any]:
    """Each rule that is not given is the agents' own. If they disagree on it, it must be given."""
    known = [own for own in map(_trained_under, agents) if own is not None]
    rules = dict(given)
    for name in dict.fromkeys(name for own in known for name in own if name not in given):
        values = list(dict.fromkeys(own.get(name, getattr(Rules, name)) for own in known))
        if len(values) > 1:
            raise ValueError(
                f"These agents were trained with {name}={values[0]} and {name}={values[1]}, and "
                f"must all play the same game. Say which, as in --rules {name}={values[0]}."
            )
        rules |= rule_options({name: values[0]})
    return rules
