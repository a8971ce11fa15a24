"""What can be graded, and how far a grade may be off."""

import numpy as np

from spoons_env.bots import make
from spoons_env.bots.bot import Bot
from spoons_env.game import View
from spoons_env.messages import brief
from spoons_env.rules import Phase, Rules

EXPERT = make("expert")._settings

# They cover the differences from counted rates that docs/grading.md gives.
BIAS_IN_A_ROUND, BIAS_IN_A_MATCH = 0.005, 0.02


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
    """Whether this is the bot `search`, whose grades are too high as it shares their roll-outs."""
    return isinstance(policy, Bot) and policy._searches


def allowance(rules: Rules) -> float:
    """How much to widen a graded win rate's interval on each side, for the bias of grading."""
    is_one_round = rules.max_rounds == 1 or rules.target_score == 1
    return BIAS_IN_A_ROUND if is_one_round else BIAS_IN_A_MATCH
