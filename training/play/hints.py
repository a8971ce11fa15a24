"""Hints, for the terminal and the browser."""

import numpy as np

from spoons_env import Phase, View
from spoons_env.bots import Player

NO_HINT = "Picks are secret, so there is no hint. Avoid the spoons that others tend to pick."


def hinted_moves(view: View, adviser: Player) -> list[tuple[int, float]]:
    """The legal actions with the adviser's probabilities, likeliest first, or none for noise.

    A spoon is advised only in the race alone, and only by an agent that has learned the race.
    """
    is_race = view.phase == Phase.SPOONS
    if is_race and (adviser.counts_tries or not view.rules.race_only):
        return []
    legal = list(view.legal_actions)
    chances = adviser.probabilities(view)[legal]
    if is_race and np.ptp(chances) == 0:
        return []
    return sorted(zip(legal, chances.tolist(), strict=True), key=lambda pair: -pair[1])
