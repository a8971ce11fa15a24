"""Who sits at each training table."""

import numpy as np

from spoons_env.bots import Policy
from training.agents import names
from training.agents.policies import CompiledPolicy, NetworkPolicy
from training.learner.settings import SELF, Settings

LEARNER = 0
"""In a line-up. The snapshots come next, and then `--opponents`."""
SNAPSHOT_UPDATES = (10, 80, 640)
"""Each snapshot is renewed after this many updates, so one is recent and one is old."""

# Of a league's tables. The rest seat the learner against a table of one opponent.
_SELF_PLAY, _MIXED = 0.25, 0.25
_IN_A_MIX = (0.4, 0.3, 0.3)  # the learner, snapshots, opponents


def first_opponent(settings: Settings) -> int:
    return 1 + len(SNAPSHOT_UPDATES) * settings.league


def load_opponents(settings: Settings) -> dict[int, Policy]:
    """By their numbers in a line-up. Every checkpoint is a `NetworkPolicy`, which plays rows."""
    manners, loaded = {"slip": settings.slip, "attention": settings.attention}, {}
    for number, name in enumerate(settings.opponents, first_opponent(settings)):
        if name != SELF:
            loaded[number] = each = names.load_with(name, manners)
            if isinstance(each, CompiledPolicy):
                own = NetworkPolicy(each.network, name, each.temperature, not each.random_spoons)
                loaded[number], own.origin = own, each.origin
                own.needs_usual_cards = each.needs_usual_cards
    return loaded


def lineups(settings: Settings, games: int, rng: np.random.Generator) -> np.ndarray:
    """A row of players for each game. The learner always has seat 0."""
    width, opponents, first = (
        max(settings.players),
        len(settings.opponents),
        first_opponent(settings),
    )
    if opponents > games:
        raise ValueError("There are more --opponents than games. Raise --num-envs.")
    tables = np.repeat((first + np.arange(games) % opponents)[:, None], width, axis=1)
    if settings.league:
        self_play, mixed = int(games * _SELF_PLAY), int(games * _MIXED)
        counts = np.array([1, first - 1, opponents])
        chances = np.repeat(np.array(_IN_A_MIX) / counts, counts)
        tables[:self_play] = LEARNER
        tables[self_play : self_play + mixed] = rng.choice(len(chances), (mixed, width), p=chances)
    tables[:, 0] = LEARNER
    is_self = np.array([False] * first + [name == SELF for name in settings.opponents])
    return np.where(is_self[tables], LEARNER, tables)
