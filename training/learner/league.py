"""Who sits at each training table, and the learner's past snapshots."""

import numpy as np

from training.config import TrainConfig
from training.network import Network, with_weights

LEARNER = 0
"""In a line-up. The snapshots come next, and then `--opponents`."""
SNAPSHOT_UPDATES = (10, 80, 640)
"""Each snapshot is renewed after this many updates, so one is recent and one is old."""

# Of a league's tables. The rest seat the learner against a table of one opponent.
_SELF_PLAY, _MIXED = 0.25, 0.25
_IN_A_MIX = (0.4, 0.3, 0.3)  # the learner, snapshots, opponents


def lineups(config: TrainConfig, rng: np.random.Generator) -> np.ndarray:
    """A row of players for each game. The learner always has seat 0."""
    games, width, opponents = config.num_envs, max(config.players), len(config.opponents)
    snapshots = len(SNAPSHOT_UPDATES) if config.league else 0
    tables = np.repeat((1 + snapshots + np.arange(games) % opponents)[:, None], width, axis=1)
    if config.league:
        self_play, mixed = int(games * _SELF_PLAY), int(games * _MIXED)
        counts = np.array([1, snapshots, opponents])
        chances = np.repeat(np.array(_IN_A_MIX) / counts, counts)
        tables[:self_play] = LEARNER
        tables[self_play : self_play + mixed] = rng.choice(len(chances), (mixed, width), p=chances)
    tables[:, 0] = LEARNER
    return tables


def first_snapshots(network: Network) -> list[Network]:
    return [with_weights(network.spec, network.state_dict()) for _ in SNAPSHOT_UPDATES]


def renew(snapshots: list[Network], network: Network, updates: int) -> None:
    for snapshot, interval in zip(snapshots, SNAPSHOT_UPDATES, strict=False):
        if updates % interval == 0:
            snapshot.load_state_dict(network.state_dict())
