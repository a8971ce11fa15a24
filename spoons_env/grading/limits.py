"""What can be graded, and how far a grade may be off."""

import numpy as np

from spoons_env.bots import make
from spoons_env.bots.bot import Bot
from spoons_env.game import View
from spoons_env.house import cards_of
from spoons_env.messages import brief
from spoons_env.rules import Phase, Rules

EXPERT = make("expert")._settings

# They cover the differences from counted rates that docs/grading.md gives.
BIAS_IN_A_ROUND, BIAS_IN_A_MATCH = 0.005, 0.01
OTHER_RULES_FACTOR = 3  # the belief filter was fitted to the usual game
SHORT_STOCK = 16  # cards


def _obstacle(subject: View | Rules) -> str | None:
    if isinstance(subject, Rules):
        if subject.race_only:
            return (
                "The race cannot be graded, as every spoon is worth the same against experts. "
                "Use the counted score."
            )
        return None
    if not isinstance(subject, View):
        raise ValueError(f"Give a View or Rules, not {brief(subject)}.")
    if not subject.legal_actions:
        return f"Seat {subject.seat} owes no choice. Grade the view of a seat in game.to_act."
    if subject.phase == Phase.SPOONS:
        return "A pick in the race has no grade, as every spoon is worth the same against experts."
    return None


def applies(subject: View | Rules) -> bool:
    """Whether there is anything to grade under these rules, or at this view.

    There is not under `race_only`, at a pick in the race, or for a seat that owes no choice.
    """
    return _obstacle(subject) is None


def check_applies(subject: View | Rules) -> None:
    """Raise a `ValueError` that says why, unless grading `applies`."""
    if obstacle := _obstacle(subject):
        raise ValueError(obstacle)


def is_expert(policy: object) -> bool:
    """Whether this is the `expert` that plays the roll-outs, with its usual manners."""
    return type(policy) is Bot and np.array_equal(policy._settings, EXPERT)


def is_search(policy: object) -> bool:
    """Whether this is the bot `search`, which grading flatters, as both sample the hands."""
    return isinstance(policy, Bot) and policy._searches


def has_short_stock(rules: Rules) -> bool:
    """Whether the deal leaves so few cards to draw that players can work out each other's hands."""
    return cards_of(rules.deck).size - rules.num_players * rules.cards_dealt - 1 < SHORT_STOCK


def allowance(rules: Rules) -> float:
    """How much to widen a graded win rate's interval on each side, for the bias of grading."""
    if has_short_stock(rules):  # `match_gain` then samples no hands
        return 0.0
    is_one_round = rules.max_rounds == 1 or rules.target_score == 1
    bias = BIAS_IN_A_ROUND if is_one_round else BIAS_IN_A_MATCH
    if rules.house_rules or rules.max_turns < Rules.max_turns:
        return OTHER_RULES_FACTOR * bias
    return bias
