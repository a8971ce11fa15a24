"""The whole position as one array, for critics that may see it."""

import numpy as np
from gymnasium import spaces

from spoons_env.actions import NUM_ACTIONS
from spoons_env.engine import entry
from spoons_env.engine.bits import card_counts
from spoons_env.engine.state import DECK, GAME, SEATS
from spoons_env.layout import OBSERVATION_SIZE, observation_high


def global_state_space() -> spaces.Box:
    high = [observation_high(), np.full(SEATS * 52, 2), np.ones(2 * DECK + 2 * SEATS)]
    return spaces.Box(np.float32(0), np.concatenate(high).astype(np.float32), dtype=np.float32)


def _top_first(cards: np.ndarray, count: int) -> np.ndarray:
    order = np.zeros(DECK)
    order[:count] = (cards[:count][::-1] + 1) / 52
    return order


def global_state(raw: np.ndarray) -> np.ndarray:
    game, observation = raw.view(GAME)[0], np.empty(OBSERVATION_SIZE, np.float32)
    entry.observe(raw, 0, observation, np.empty(NUM_ACTIONS, np.int8))
    public, secret = game["public"], game["secret"]
    count, seats = public["rules"]["num_players"], np.arange(SEATS)
    seats[:count] = seats[:count] * public["direction"] % count  # as in seat 0's observation
    parts = [
        observation,
        card_counts(game["hands"][seats]).ravel(),
        _top_first(secret["stock"], public["stock_size"]),
        _top_first(public["pile"], public["pile_size"]),
        secret["to_act"] >> seats & 1,
        secret["picks"][seats] / (NUM_ACTIONS - 1),
    ]
    return np.concatenate(parts, dtype=np.float32)
