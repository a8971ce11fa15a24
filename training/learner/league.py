"""Who sits at each training table."""

import numpy as np

from training.learner.settings import Settings

LEARNER = 0
"""In a line-up. The snapshots come next, and then `--opponents`."""
SNAPSHOT_UPDATES = (10, 80, 640)
"""Each snapshot is renewed after this many updates, so one is recent and one is old."""

# Of a league's tables. The rest seat the learner against a table of one opponent.
_SELF_PLAY, _MIXED = 0.25, 0.25
_IN_A_MIX = (0.4, 0.3, 0.3)  # the learner, snapshots, opponents


def snapshot_count(settings: Settings) -> int:
    return len(SNAPSHOT_UPDATES) * settings.league


def lineups(settings: Settings, rng: np.random.Generator) -> np.ndarray:
    """A row of players for each game. The learner always has seat 0."""
    games, width, opponents = settings.num_envs, max(settings.players), len(settings.opponents)
    snapshots = snapshot_count(settings)
    tables = np.repeat((1 + snapshots + np.arange(games) % opponents)[:, None], width, axis=1)
    if settings.league:
        self_play, mixed = int(games * _SELF_PLAY), int(games * _MIXED)
        counts = np.array([1, snapshots, opponents])
        chances = np.repeat(np.array(_IN_A_MIX) / counts, counts)
        tables[:self_play] = LEARNER
        tables[self_play : self_play + mixed] = rng.choice(len(chances), (mixed, width), p=chances)
    tables[:, 0] = LEARNER
    return tables
