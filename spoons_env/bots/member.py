"""A bot made of a style with cards and a habit in the race."""

import hashlib
from collections.abc import Mapping
from typing import Any

from spoons_env._checks import one_of, real
from spoons_env.bots import decide, population, weights
from spoons_env.bots.bot import Bot, spell_call
from spoons_env.bots.population import HABIT_RULES, STYLE_RULES, Style
from spoons_env.messages import brief, suggestion

_MOST_CHANGE = 10_000
_PLAIN = "expert"
_USUAL_RATES = {"lapse": 0.0, "slip": 0.0, "attention": 1.0}


def _checked_change(rule: object, by: object) -> weights.Change:
    if rule not in weights.WEIGHTS:
        hint = suggestion(rule, weights.WEIGHTS)
        raise ValueError(f"expert has no weight {brief(rule)}.{hint} bots.WEIGHTS lists them.")
    ends = by if isinstance(by, list | tuple) and len(by) == 2 else (by, by)
    at_three, at_eight = (
        real(f"The change to {rule}", end, -_MOST_CHANGE, _MOST_CHANGE) for end in ends
    )
    return at_three if at_three == at_eight else (at_three, at_eight)


def _checked_style(what: str, style: object) -> str | dict[str, weights.Change]:
    """Return a name, or changes in a form that is the same however they were typed."""
    if isinstance(style, Mapping):
        changes = {rule: _checked_change(rule, by) for rule, by in style.items()}
        return {str(rule): changes[rule] for rule in sorted(changes) if changes[rule]} or _PLAIN
    if not isinstance(style, str):
        raise ValueError(
            f"{what} must be a name from bots.STYLES, or changes to expert's weights such as "
            f"{{'hold:8': 5}}, not {brief(style)}."
        )
    return str(one_of(what, style, [_PLAIN, *STYLE_RULES]))


def _rules_of(style: str | dict[str, weights.Change]) -> Style:
    return Style(style) if isinstance(style, dict) else STYLE_RULES.get(style, Style({}))


def _name_of(style: str | dict[str, weights.Change]) -> str:
    if isinstance(style, str):
        return style
    return f"style-{hashlib.sha256(repr(style).encode()).hexdigest()[:10]}"


class Member(Bot):
    """A compiled bot like those of the population. With no arguments it plays as `expert` does.

    Args:
        style: How it plays its cards: a name from `STYLES`, or changes that are added to
            `expert`'s `WEIGHTS`, such as `{"hold:8": 5}`. A change may be a pair, for tables of 3
            and of 8.
        habit: How it picks spoons: a name from `HABITS`.
        lapse: How often it picks at random instead.
        blend: A second style, whose changes to the weights are added at half strength.
        slip: With etiquette, how often it breaks a rule.
        attention: With etiquette, how often it razzes.
        name: By default its style and its habit, with any rates that were changed.

    Raises:
        ValueError: An argument is not valid. The message names it.
    """

    def __init__(
        self,
        style: str | Mapping[str, Any] = _PLAIN,
        habit: str = "random",
        lapse: float = 0.0,
        *,
        blend: str | Mapping[str, Any] = _PLAIN,
        slip: float = 0.0,
        attention: float = 1.0,
        name: str | None = None,
    ) -> None:
        main, second = _checked_style("style", style), _checked_style("blend", blend)
        if second == "noisy":
            raise ValueError(
                "noisy changes no weights, so give it as style and blend the other in."
            )
        habit = str(one_of("habit", habit, HABIT_RULES))
        typed = {"lapse": lapse, "slip": slip, "attention": attention}
        rates = {what: real(what, rate, 0, 1) for what, rate in typed.items()}
        rules = population.blended(_rules_of(main), _rules_of(second))

        named = {each for each in (main, second) if isinstance(each, str)} - {_PLAIN}
        written_out = (_rules_of(main).changes, _rules_of(second).changes, rules.changes)
        styles = named.union(*map(population.styles_in, written_out))
        self._note_parts(styles, {habit}, has_a_stranger=(rules, habit) in population.STRANGERS)

        has_quirks = habit != "random" or rules.noise or rules.strikes_back
        self._settings = decide.new_settings(
            kind=decide.MEMBER if has_quirks else decide.EXPERT,
            slip=rates["slip"],
            attention=rates["attention"],
            quirks=(*HABIT_RULES[habit], rates["lapse"], rules.noise, rules.strikes_back),
            weights=weights.changed(tuple(rules.changes.items())),
        )

        unusual = {what: rate for what, rate in rates.items() if rate != _USUAL_RATES[what]}
        self._arguments: dict[str, Any] = {"style": main, "habit": habit, **unusual}
        title = _name_of(main)
        if second != _PLAIN:
            self._arguments["blend"] = second
            title += f"+{_name_of(second)}"
        title += f".{habit}"
        plays_as = spell_call(title, lapse=rates["lapse"]) if habit != "random" else title
        self.parts = frozenset([plays_as.removesuffix(".random")])
        """As for any `Bot`."""
        self._take_name(name, spell_call(title, **unusual) if unusual else title)

    def __repr__(self) -> str:
        return spell_call("bots.Member", **self._arguments, **self._given_name())
