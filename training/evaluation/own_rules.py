"""The rules that a user's checkpoint was trained under, which it plays unless others are given."""

from collections.abc import Iterable, Mapping
from typing import Any

from spoons_env import Rules
from spoons_env.bots import Policy
from training.agents import fit


def with_own_rules(policies: Iterable[Policy], given: Mapping[str, Any]) -> dict[str, Any]:
    """Add each rule that is not given as the policies have it. If they disagree, refuse them."""
    origins = map(fit.origin_of, fit.members(policies))
    known = [origin.rules for origin in origins if origin.rules is not None]
    rules = dict(given)
    for name in dict.fromkeys(name for own in known for name in own if name not in given):
        values = list(dict.fromkeys(own.get(name, getattr(Rules, name)) for own in known))
        if len(values) > 1:
            raise ValueError(
                f"These agents were trained with {name}={values[0]} and {name}={values[1]}, and "
                f"must all play the same game. Say which, as in --rules {name}={values[0]}."
            )
        rules[name] = values[0]
    return rules
