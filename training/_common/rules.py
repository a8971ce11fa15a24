"""--rules, and the flags that are short for some of its keys."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from typing import Any

from spoons_env import Rules
from spoons_env.messages import brief, suggestion
from training._common.checks import by_name
from training._common.messages import as_flag
from training._common.options import literal, pairs

_NAMES = [field.name for field in fields(Rules)]
_SHORT = {"num_players": "players", "etiquette": "etiquette"}
# The smallest tables, at which each of these rules can be checked by itself.
_ROOMY: dict[str, Any] = {
    "hand_size": {"num_players": 3},
    "deck": {"num_players": 3, "hand_size": 1},
}


def rule_options(given: Iterable[str] | Mapping[str, Any] | Rules) -> dict[str, Any]:
    """Checked keywords for `Rules`, from words such as max_rounds=1, or from a mapping."""
    if isinstance(given, Rules):
        given = {k: v for k, v in asdict(given).items() if v != getattr(Rules, k)}
    elif isinstance(given, str | list | tuple):
        words = given.split() if isinstance(given, str) else map(str, given)
        given = {key: literal(text) for key, text in pairs(words).items()}
    options = by_name("--rules", given)
    for name, value in options.items():
        if name not in _NAMES:
            raise ValueError(
                f"There is no rule option {brief(name)}.{suggestion(name, _NAMES)} "
                f"They are {', '.join(_NAMES)}."
            )
        if isinstance(value, float) and value.is_integer():
            options[name] = int(value)
    # Each alone, because whether the deal fits the deck is known only with the table's size.
    return {
        name: getattr(Rules(**_ROOMY.get(name, {}), **{name: x}), name)
        for name, x in options.items()
    }


def fold_rules(given: Mapping[str, Any], **also_short: str) -> dict[str, Any]:
    """Read `rules` into a dict, and move each rule that has a flag of its own to that flag."""
    if "rules" not in given:
        return dict(given)
    settings, rules = dict(given), rule_options(given["rules"])
    for rule, name in (_SHORT | also_short).items():
        if rule in rules:
            value = rules.pop(rule)
            if settings.setdefault(name, value) not in (value, (value,), [value]):
                raise ValueError(f"{as_flag(name)} and --rules {rule} disagree. Give one of them.")
    return settings | {"rules": rules}


def as_words(rules: Mapping[str, Any]) -> tuple[str, ...]:
    """The rules as --rules takes them."""
    return tuple(f"{name}={value}" for name, value in sorted(rules.items()))
