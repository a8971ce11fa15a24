"""Who sits at each training table, by number: the learner, its snapshots, and then --opponents."""

import numpy as np

from training.agents.spec import SelfSpec
from training.learner.loop import LEARNER
from training.runs.settings import Settings

_SNAPSHOT_UPDATES = (10, 80, 640)  # so that one is recent and one is old
# Shares of a league's tables. The rest seat the learner against a table of one opponent.
_SELF_PLAY, _MIXED = 0.25, 0.25
_IN_A_MIX = (0.4, 0.3, 0.3)  # the learner, snapshots, opponents


def snapshots(settings: Settings) -> dict[int, int]:
    """Each snapshot's number, and the updates after which it is renewed."""
    return dict(enumerate(_SNAPSHOT_UPDATES, LEARNER + 1)) if settings.league else {}


def first_opponent(settings: Settings) -> int:
    return LEARNER + 1 + len(snapshots(settings))


def lineups(settings: Settings, games: int, rng: np.random.Generator) -> np.ndarray:
    """A row of players for each game. The learner always has seat 0."""
    seats, opponents = max(settings.players), len(settings.opponents)
    first = first_opponent(settings)
    if opponents > games:
        raise ValueError("There are more --opponents than games. Raise --num-envs.")
    tables = np.repeat((first + np.arange(games) % opponents)[:, None], seats, axis=1)
    if settings.league:
        self_play, mixed = int(games * _SELF_PLAY), int(games * _MIXED)
        counts = np.array([1, len(snapshots(settings)), opponents])
        chances = np.repeat(np.array(_IN_A_MIX) / counts, counts)
        tables[:self_play] = LEARNER
        tables[self_play : self_play + mixed] = rng.choice(len(chances), (mixed, seats), p=chances)
    tables[:, 0] = LEARNER
    for number, spec in enumerate(settings.opponents, first):
        if isinstance(spec, SelfSpec):
            tables[tables == number] = LEARNER
    return tables
