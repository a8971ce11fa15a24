"""Kernels that check or make the choices that a batch is waiting for."""

import math

import numpy as np

from spoons_env._compile import inlined, kernel
from spoons_env.actions import NUM_ACTIONS
from spoons_env.batch.lanes import CALLER, FOR_CALLER, FOR_POLICY, LANE, TO_RUN, Lane
from spoons_env.bots.decide import SETTINGS, decide
from spoons_env.bots.search import SCRATCH, search
from spoons_env.engine.legal import Legal, is_legal, random_legal, write_mask
from spoons_env.engine.sampling import look
from spoons_env.engine.state import GAME, Array
from spoons_env.engine.streams import derive, next_bits, uniform

ALL_GOOD = -1


@inlined
def _waiting(lane: Lane) -> tuple[int, Legal]:
    return int(np.int64(lane["seat"])), (lane["legal"][0], lane["legal"][1], lane["legal"][2])


@kernel
def spread_seed(seed: np.uint64, roots: Array) -> None:
    for row in range(len(roots)):
        roots[row] = derive(seed, row)


@kernel
def list_waiting(raw_lanes: Array, among: Array, rows: Array, players: Array) -> None:
    """The rows that are not yet through, and the policy that each waits for, or else `CALLER`."""
    lanes, count = raw_lanes.view(LANE), 0
    for row in among:
        lane = lanes[row]
        if lane["status"] == FOR_POLICY or lane["status"] == TO_RUN:
            asked = lane["lineup"][lane["seat"]] if lane["status"] == FOR_POLICY else CALLER
            rows[count], players[count] = row, asked
            count += 1


@kernel
def write_masks(raw_lanes: Array, masks: Array) -> None:
    lanes = raw_lanes.view(LANE)
    for row in range(len(lanes)):
        write_mask(_waiting(lanes[row])[1], masks[row])


@kernel
def first_refused(raw_lanes: Array, actions: Array, range_only: bool) -> int:
    """The first row whose action is out of range or illegal. A finished game's is ignored."""
    lanes = raw_lanes.view(LANE)
    for row in range(len(lanes)):
        if lanes[row]["status"] == FOR_CALLER:
            if not 0 <= actions[row] < NUM_ACTIONS:
                return row
            if not range_only and not is_legal(_waiting(lanes[row])[1], actions[row]):
                return row
    return ALL_GOOD


@kernel
def replace_illegal(raw_games: Array, raw_lanes: Array, actions: Array, replaced: Array) -> None:
    games, lanes = raw_games.view(GAME), raw_lanes.view(LANE)
    for row in range(len(lanes)):
        seat, legal = _waiting(lanes[row])
        if lanes[row]["status"] == FOR_CALLER and not is_legal(legal, actions[row]):
            actions[row] = random_legal(legal, games[row]["secret"]["streams"][seat])
            replaced[row] = True


@kernel
def next_seed(raw_games: Array, row: int, seat: int) -> np.uint64:
    return next_bits(raw_games.view(GAME)[row]["secret"]["streams"][seat])


@kernel
def pick(
    raw_games: Array, raw_lanes: Array, rows: Array, weights: Array, greedy: bool, actions: Array
) -> int:
    """Choose by each row of weights. Returns the index of the first row that is unusable."""
    games, lanes = raw_games.view(GAME), raw_lanes.view(LANE)
    for index, row in enumerate(rows):
        seat, legal = _waiting(lanes[row])
        total = best = 0.0
        for action in range(NUM_ACTIONS):
            weight = weights[index, action]
            if weight != 0:
                if not (math.isfinite(weight) and weight > 0):
                    return index
                if is_legal(legal, action):
                    total += weight
                    if weight > best:
                        actions[row], best = action, weight
        if total == 0:
            return index
        if not greedy:
            left = uniform(games[row]["secret"]["streams"][seat]) * total
            for action in range(NUM_ACTIONS):
                if weights[index, action] > 0 and is_legal(legal, action):
                    actions[row] = action
                    left -= weights[index, action]
                    if left < 0:
                        break
    return ALL_GOOD


@kernel
def ask_bot(raw_games: Array, raw_lanes: Array, rows: Array, settings: Array, out: Array) -> None:
    games, lanes, bot = raw_games.view(GAME), raw_lanes.view(LANE), settings.view(SETTINGS)[0]
    for row in rows:
        game = games[row]
        seat, legal = _waiting(lanes[row])
        stream = game["secret"]["streams"][seat]
        out[row] = decide(bot, game["public"], game["hands"][seat], seat, legal, stream)


@kernel
def ask_search(
    raw_games: Array, raw_lanes: Array, rows: Array, settings: Array, raw_scratch: Array, out: Array
) -> None:
    games, lanes, bot = raw_games.view(GAME), raw_lanes.view(LANE), settings.view(SETTINGS)[0]
    scratch = raw_scratch.view(SCRATCH)[0]
    for row in rows:
        seat = _waiting(lanes[row])[0]
        look(games[row], seat, scratch["sight"])
        out[row] = search(bot, scratch["sight"], scratch, games[row]["secret"]["streams"][seat])
